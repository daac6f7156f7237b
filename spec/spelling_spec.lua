local spelling = require "perfclock.spelling"

describe("an unknown name", function()
  local known = { "a positional value" }
  for name in ("sym file comm cpu to total window threads sched:sched_switch"):gmatch "%S+" do
    known[name] = true
  end

  it("gets the name that is near in spelling or in meaning", function()
    for word, expected in pairs {
      smy = "sym",
      COMM = "comm",
      cpus = "cpu",
      widnwo = "window",
      treds = "threads",
      win = "window",
      totals = "total",
      sched_switch = "sched:sched_switch",
      symbol = "sym",
      ["function"] = "sym",
      functions = "sym",
      process = "comm",
    } do
      assert.equal(expected, spelling.nearest(word, known), word)
    end
  end)

  it("gets no far name, nor one that is not on offer", function()
    for _, word in ipairs { "banana", "name", "topic", "report", "" } do
      assert.is_nil(spelling.nearest(word, known), word)
    end
  end)

  it("gets all the names instead, if they are few", function()
    local names = { sym = true, dso = true }
    assert.equal("unknown key 'x'; choose from dso, sym", spelling.unknown("key", "x", names))
    for index = 1, 30 do
      names["name" .. index] = true
    end
    assert.equal("unknown key 'x'", spelling.unknown("key", "x", names))
  end)
end)
