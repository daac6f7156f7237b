std = "luajit"
max_line_length = 100
include_files = { "**/*.lua", "lua/bin/perfclock", "rockspec/*", ".busted", ".luacheckrc" }
exclude_files = { "build/**" }
self = false
