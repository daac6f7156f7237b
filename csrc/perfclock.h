// The public interface of the perfclock core. The FFI declarations are generated from this file.
//
// A call that can fail returns false, NULL or a negative number, and explains itself in the
// `perfclock_error` that it was given. The core never prints or exits. Every `_free` and `_close`
// accepts NULL.
#ifndef PERFCLOCK_H
#define PERFCLOCK_H

#ifndef PERFCLOCK_FFI
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#pragma GCC visibility push(default)
#endif

// clang-format off
#include "public/base.h"
#include "public/clock.h"
#include "public/reading.h"
#include "public/frames.h"
#include "public/reference.h"
#include "public/details.h"
#include "public/symbol.h"
#include "public/capture.h"
#include "public/summary.h"
#include "public/export.h"
#include "public/picture.h"
// clang-format on

#ifndef PERFCLOCK_FFI
#pragma GCC visibility pop
#endif

#endif
