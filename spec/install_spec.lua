-- Each way of installing gives a module and a command that work away from the source tree.
local build = require "spec.support.build"
local compare = require "spec.support.compare"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local ROCKSPEC = shell.check("ls rockspec/*.rockspec"):match "[^\n]+"
local VERSION = ROCKSPEC:match "perfclock%-([%d.]+)"
local RECORDING = build.root .. "/spec/fixtures/shop.data"
local SYMFS = build.root .. "/spec/fixtures/symfs"

-- The system's cjson and argparse stand in for their rocks, so no server is asked for them.
-- An unoptimised build is several times quicker.
local LUAROCKS_CONFIG = [[
rocks_servers = {}
rocks_provided = { ["lua-cjson"] = "2.1.0-1", argparse = "0.7.1-1" }
variables = { CFLAGS = "-O0" }
]]

-- Arguments for shell.run: a command that inherits nothing from the build under test or its make.
local function apart(command, cwd, env)
  local path = os.getenv("PATH"):gsub("[^:]+:?", { [build.folder .. "/bin:"] = "" })
  local fresh = { "env", "-i", "TZ=UTC", "PATH=" .. path, "HOME=" .. shell.temp_dir() }
  return shell.join(fresh, env, command), { cwd = cwd or shell.temp_dir(), timeout = 400 }
end

local function listing(folder)
  return shell.check("find . -type f | sort", { cwd = folder })
end

local function check_tree(tree)
  local modules = tree .. "/share/lua/5.1"
  compare.texts(listing "lua/perfclock", listing(modules .. "/perfclock"))

  local command = tree .. "/bin/perfclock"
  local script = { command, "script", "--ns", "-F", "+tod", "--symfs", SYMFS, RECORDING }
  compare.texts(shell.read "spec/fixtures/shop.txt", (shell.check(apart(script))))
  assert.matches(VERSION, shell.check(apart { command, "--version" }), 1, true)

  local demo = { "luajit", build.root .. "/examples/demo.lua", RECORDING, SYMFS }
  local stdout = shell.check(apart(demo, nil, {
    ("LUA_PATH=%s/?.lua;%s/?/init.lua;;"):format(modules, modules),
    ("LUA_CPATH=%s/lib/lua/5.1/?.so;;"):format(tree),
  }))
  assert.matches("Z  shop %d+  scan_index ", stdout)
end

describe("make install #unsanitized", function()
  local function install(...)
    shell.check(apart({ "make", "install", "BUILD=" .. build.folder, ... }, build.root))
  end

  it("fills PREFIX", function()
    local prefix = shell.temp_path "a prefix"
    install("PREFIX=" .. prefix)
    check_tree(prefix)
  end)

  it("stays within DESTDIR", function()
    local stage, prefix = shell.temp_dir(), shell.temp_path "prefix"
    install("DESTDIR=" .. stage, "PREFIX=" .. prefix)
    assert.is_false(shell.exists(prefix))
    assert(os.rename(stage .. prefix, prefix))
    assert.equal("", listing(stage))
    check_tree(prefix)
  end)

  it("gives a command that works through a link, and loads no code from where it is run", function()
    local prefix, folder = shell.temp_dir(), shell.temp_dir()
    install("PREFIX=" .. prefix)
    shell.check { "ln", "-s", prefix .. "/bin/perfclock", folder }
    shell.write(folder .. "/argparse.lua", "os.exit(9)")
    assert.matches("timehist", (shell.check(apart({ "./perfclock", "--help" }, folder))))
  end)
end)

describe("the rock #unsanitized", function()
  local checkout

  -- The files of the work tree, committed to a repository of their own.
  local function copy_checkout()
    need.tool "git"
    local folder = shell.temp_dir()
    shell.check("cp -r Makefile LICENSE .ci csrc doc lua rockspec " .. shell.quote(folder))
    local git = "git -c user.name=spec -c user.email=spec@localhost "
    local commit = { "sh", "-c", ("git init -q && git add . && %s commit -qm copy"):format(git) }
    shell.check(apart(commit, folder))
    return folder
  end

  local function luarocks(tree, arguments, cwd)
    local command = { need.tool "luarocks", "--lua-version=5.1", "--tree=" .. tree }
    local config = shell.write(shell.temp_path "config.lua", LUAROCKS_CONFIG)
    return apart(shell.join(command, arguments), cwd, { "LUAROCKS_CONFIG=" .. config })
  end

  local function source()
    checkout = checkout or copy_checkout()
    return checkout
  end

  local function install_by_name(rocks)
    local tree = shell.temp_dir()
    shell.check(apart { need.tool "luarocks-admin", "make-manifest", rocks })
    shell.check(luarocks(tree, { "install", "--only-server=" .. rocks, "perfclock" }))
    return tree
  end

  it("installs with luarocks make, and again from what luarocks pack makes of that", function()
    local tree, rocks = shell.temp_dir(), shell.temp_dir()
    shell.check(luarocks(tree, { "make" }, source()))
    check_tree(tree)
    shell.check(luarocks(tree, { "pack", "perfclock" }, rocks))
    check_tree(install_by_name(rocks))
  end)

  it("installs from the source rock that make dist packs", function()
    need.tool "zip"
    local rocks = shell.temp_dir()
    shell.check(apart({ "make", "dist" }, source()))
    shell.check("cp build/dist/*.src.rock " .. shell.quote(rocks), { cwd = source() })
    check_tree(install_by_name(rocks))
  end)

  it("installs from a rockspec whose source is a git repository", function()
    local url = ("source = { url = %q }"):format("git+file://" .. source())
    local text, changes = shell.read(ROCKSPEC):gsub("source = %b{}", url)
    assert.equal(1, changes)
    local rockspec = shell.write(shell.temp_dir() .. ROCKSPEC:match "/.*", text)
    local tree = shell.temp_dir()
    shell.check(luarocks(tree, { "install", rockspec }))
    check_tree(tree)
  end)

  it("names a missing library before it compiles anything", function()
    local folder, arguments = copy_checkout(), { "make", "LIBZSTD_DIR=" .. shell.temp_dir() }
    local _, stderr, status = shell.run(luarocks(shell.temp_dir(), arguments, folder))
    assert.are_not.equal(0, status)
    assert.matches("LIBZSTD", stderr)
    assert.is_false(shell.exists(folder .. "/build"))
  end)
end)
