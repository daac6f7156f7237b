-- Runs once before the specs: points `require` and PATH at the build under test.
local build = require "spec.support.build"
local busted = require "busted"
local need = require "spec.support.need"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"

build.activate()

busted.subscribe({ "test", "start" }, function(spec)
  need.skip = spec.env and spec.env.pending or need.skip
  return nil, true
end)

busted.subscribe({ "test", "end" }, function()
  recorder.clean_up()
  return nil, true
end)

busted.subscribe({ "exit" }, function()
  shell.remove_scratch()
  return nil, true
end)
