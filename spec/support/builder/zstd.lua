-- One zstd stream that is flushed piece by piece and never closed, as perf writes it.
local ffi = require "ffi"

ffi.cdef [[
typedef struct { const void *bytes; size_t size, position; } builder_zstd_buffer;
void *ZSTD_createCCtx(void);
size_t ZSTD_freeCCtx(void *);
size_t ZSTD_compressStream2(void *, builder_zstd_buffer *, builder_zstd_buffer *, int);
]]
local zstd = ffi.load "libzstd.so.1"
local FLUSH = 1

--- Returns a function from the stream's next bytes to their compressed form.
return function()
  local context = ffi.gc(zstd.ZSTD_createCCtx(), zstd.ZSTD_freeCCtx)
  return function(bytes, size)
    local capacity = size * 2 + 128
    local room = ffi.new("char[?]", capacity)
    local output = ffi.new("builder_zstd_buffer", room, capacity, 0)
    local input = ffi.new("builder_zstd_buffer", bytes, size, 0)
    assert(zstd.ZSTD_compressStream2(context, output, input, FLUSH) == 0, "zstd failed")
    return ffi.string(room, output.position)
  end
end
