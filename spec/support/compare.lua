-- Comparisons whose failure shows the first difference rather than two long texts.
local assert = require "luassert"
local shell = require "spec.support.shell"

local compare = {}

--- Asserts that two lists are deeply equal, and not empty.
function compare.lists(expected, actual)
  assert.is_true(#expected > 0, "nothing was expected")
  for i = 1, math.max(#expected, #actual) do
    assert.same(expected[i], actual[i], ("item %d of %d differs"):format(i, #expected))
  end
end

--- Asserts that two texts are equal byte for byte, and not empty.
function compare.texts(expected, actual)
  if expected == actual and expected ~= "" then return end
  compare.lists(shell.lines(expected), shell.lines(actual))
  assert.equal(expected:sub(-1), actual:sub(-1), "the texts end differently")
end

return compare
