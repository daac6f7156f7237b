-- Pages in headless Chromium. browser.mjs lists the steps.
local build = require "spec.support.build"
local cjson = require "cjson"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local browser = {}

--- Takes the steps in a new browser, and raises if a page reported an error or requested anything.
--- Returns what each `read` and `evaluate` gave.
function browser.run(steps)
  local driver = build.root .. "/spec/support/browser.mjs"
  local command = { need.tool "node", driver, need.tool "chromium", shell.temp_dir() }
  local report = cjson.decode((shell.check(command, { stdin = cjson.encode(steps) })))
  local faults = shell.join(report.errors, report.requests)
  if #faults > 0 then error("the page misbehaved: " .. table.concat(faults, "\n"), 2) end
  local results = {}
  for index, step in ipairs(steps) do
    if step[1] == "read" or step[1] == "evaluate" then
      results[#results + 1] = report.results[index]
    end
  end
  return results
end

return browser
