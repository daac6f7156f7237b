rockspec_format = "3.0"
package = "perfclock"
version = "0.1.0-1"

-- `make dist` writes this archive and packs it into the source rock.
source = { url = "file://perfclock-0.1.0.tar.gz", dir = "perfclock-0.1.0" }

description = {
  summary = "Linux perf samples on the wall clock, for LuaJIT",
  detailed = [[
    Reads and records perf.data, and hands each sample to a script with its time of day,
    thread, function and stack. Needs LuaJIT.
  ]],
  license = "MIT",
  labels = { "linux", "profiling", "ffi" },
}

supported_platforms = { "linux" }

-- LuaRocks sees LuaJIT as Lua 5.1, so the module checks for it when it loads.
dependencies = { "lua == 5.1", "lua-cjson", "argparse" }

external_dependencies = {
  LIBDEFLATE = { header = "libdeflate.h", library = "deflate" },
  LIBDW = { header = "elfutils/libdw.h", library = "dw" },
  LIBELF = { header = "libelf.h", library = "elf" },
  LIBIBERTY = { header = "libiberty/demangle.h" }, -- static, so a packed rock needs no library
  LIBLZMA = { header = "lzma.h", library = "lzma" },
  LIBTRACEEVENT = { header = "traceevent/event-parse.h", library = "traceevent" },
  LIBZSTD = { header = "zstd.h", library = "zstd" },
  ZLIB = { header = "zlib.h", library = "z" },
}

build = {
  type = "make",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    CPPFLAGS = "-I$(LIBDW_INCDIR) -I$(LIBELF_INCDIR) -I$(LIBIBERTY_INCDIR) -I$(LIBLZMA_INCDIR) "
      .. "-I$(LIBTRACEEVENT_INCDIR) -I$(LIBZSTD_INCDIR) -I$(ZLIB_INCDIR) -I$(LIBDEFLATE_INCDIR)",
    LDFLAGS = "-L$(LIBDW_LIBDIR) -L$(LIBELF_LIBDIR) -L$(LIBLZMA_LIBDIR) "
      .. "-L$(LIBTRACEEVENT_LIBDIR) -L$(LIBZSTD_LIBDIR) -L$(ZLIB_LIBDIR) -L$(LIBDEFLATE_LIBDIR)",
  },
  install_variables = {
    DESTDIR = "",
    PREFIX = "$(PREFIX)",
    BINDIR = "$(BINDIR)",
    LUADIR = "$(LUADIR)",
    LIBDIR = "$(LIBDIR)",
  },
}

-- A wrapper would start the command with PUC Lua. The launcher finds its own tree.
deploy = { wrap_bin_scripts = false }
