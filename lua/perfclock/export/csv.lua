-- `.csv`: a heading, and a row for each sample.

---@type perfclock.Writer
return {
  write = function(view, target)
    return require "perfclock.export.listing"(view, target.file, { csv = true })
  end,
}
