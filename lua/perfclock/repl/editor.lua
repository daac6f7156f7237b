-- Line editing and history, through libedit's readline interface.
local ffi = require "ffi"
local text = require "perfclock.text"

ffi.cdef [[
char *readline(const char *prompt);
void using_history(void);
void stifle_history(int entries);
void clear_history(void);
int add_history(const char *line);
int read_history(const char *path);
int write_history(const char *path);
extern const char *rl_readline_name, *rl_basic_word_break_characters, *rl_line_buffer;
extern int rl_attempted_completion_over, rl_completion_append_character;
extern char **(*rl_attempted_completion_function)(const char *word, int first, int last);

void *calloc(size_t count, size_t size);
void free(void *memory);
char *strdup(const char *text);
int perfclock_make_folder(const char *path, unsigned mode) asm("mkdir");
unsigned perfclock_set_umask(unsigned mask) asm("umask");
]]

local found, edit = pcall(ffi.load, "libedit.so.2")
if not found then error("the prompt needs libedit (Debian's libedit2): " .. tostring(edit), 0) end
---@cast edit any

local editor = {}

local HISTORY_ENTRIES = 1000
local NAME, WORD_BREAKS = "perfclock", " \t\n\"'`~!@#$%^&*()-+=[]{}\\|;:,.<>/?"

local history_path = nil ---@type string?

---@return string?
local function find_history()
  local state, home = os.getenv "XDG_STATE_HOME" or "", os.getenv "HOME"
  if state:find "^/" then return state .. "/perfclock/history" end
  return home and home .. "/.local/state/perfclock/history"
end

---@param path string
---@return boolean saved
local function save_history(path)
  local mask = ffi.C.perfclock_set_umask(tonumber("077", 8))
  local folder = ""
  for name in path:gmatch "[^/]*/" do
    folder = folder .. name
    ffi.C.perfclock_make_folder(folder, tonumber("700", 8))
  end
  local saved = edit.write_history(path) == 0
  ffi.C.perfclock_set_umask(mask)
  return saved
end

---The array that libedit takes over: what all the words begin with, then the words, then NULL.
---@param words string[] sorted
---@return ffi.cdata*?
local function matches_of(words)
  local shared = words[1]
  while words[#words]:sub(1, #shared) ~= shared do
    shared = shared:sub(1, -2)
  end
  local matches = ffi.cast("char **", ffi.C.calloc(#words + 2, ffi.sizeof "char *"))
  if matches == nil then return matches end
  for index = 0, #words do
    matches[index] = ffi.C.strdup(words[index] or shared)
  end
  return matches
end

---@param complete fun(before: string): string[] the words that could end the text before the cursor
function editor.start(complete)
  -- In the C locale libedit drops every byte that is not ASCII.
  if (os.setlocale("", "ctype") or "C") == "C" then os.setlocale("C.UTF-8", "ctype") end
  edit.rl_readline_name, edit.rl_basic_word_break_characters = NAME, WORD_BREAKS
  edit.rl_attempted_completion_function = function(_, _, cursor)
    edit.rl_attempted_completion_over, edit.rl_completion_append_character = 1, 0
    local characters = {}
    for character in ffi.string(edit.rl_line_buffer):gmatch ".[\128-\191]*" do
      characters[#characters + 1] = #characters < cursor and character or nil
    end
    local completed, words = pcall(complete, table.concat(characters))
    return completed and #words > 0 and matches_of(words) or nil
  end
  edit.using_history()
  edit.stifle_history(HISTORY_ENTRIES)
  history_path = find_history()
  if history_path then edit.read_history(history_path) end
end

---@param prompt string
---@return string? line nil at the end of input
function editor.read(prompt)
  io.stdout:flush()
  local line = edit.readline(prompt)
  return line ~= nil and ffi.string(ffi.gc(line, ffi.C.free)) or nil
end
jit.off(editor.read) -- compiled code may not be called back

---Adds to the history, and saves it with what other prompts have added meanwhile.
---@param entry string
function editor.remember(entry)
  if history_path then
    edit.clear_history()
    edit.read_history(history_path)
  end
  edit.add_history(entry)
  if history_path and not save_history(history_path) then
    text.complain(("cannot write %s, so this history will not be kept"):format(history_path))
    history_path = nil
  end
end

return editor
