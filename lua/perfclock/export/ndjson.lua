-- `.ndjson`: a JSON object for each sample, on a line of its own.

---@type perfclock.Writer
return {
  options = {
    { name = "frames", types = "boolean", help = "Make each frame an object, not just a name." },
    { name = "lines", types = "boolean", help = "Add source files and lines." },
  },
  write = function(view, target, options)
    local listed = { frames = options.frames or options.lines, lines = options.lines }
    return require "perfclock.export.listing"(view, target.file, listed)
  end,
}
