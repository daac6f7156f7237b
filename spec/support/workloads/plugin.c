// A library for plugin_host.c. Compile it with -shared -fPIC -DWORK=some_name.
#include "spin.h"

static NOINLINE void WORK(void) {
    spin(25);
}

void run_plugin(void) {
    WORK();
}
