-- The one table of the ways in which dates and times are written.
--
-- A layout reaches as far as the minutes. Seconds, AM or PM, a zone and a trailing year may follow
-- any of them, and are read by perfclock.time.stamp.

---@class perfclock.Layout
---@field pattern string captures three parts of a date, the hour and the minute
---@field anchored string the same, for one position only
---@field orders string[] what the date's parts may mean, such as "dmy"; several if ambiguous
---@field seconds string the pattern of the seconds that may follow
---@field weak boolean? has no date, so other text can look like it

-- stylua: ignore
local PARTS = {
  Y = "([12]%d%d%d)",    -- a year
  N = "(%d%d?)",         -- a day, month or hour
  P = "(%d%d)",          -- the same, padded; or a minute, or a year without its century
  B = "(%a%a%a+)%.?",    -- a month's name
  O = "[stndrh]?[tdh]?", -- the ending of 1st or 4th
  L = "[IWEF]?",         -- glog's severity
  ["/"] = "[-/.]",
  ["~"] = "[-/., ]+",
  [" "] = "[%s,_@Tta-]+",  -- between date and time; the letters allow "T" and "at"
  C = "[%s,_@Tta:-]+",     -- the same, or a colon
}

-- stylua: ignore
local TABLE = {
  -- ISO 8601, RFC 3339, Python, Log4j, PostgreSQL, Go, nginx's error log
  { "Y/N/NCN:P", "ymd" },
  -- syslog, `date`, Apache's error log, `journalctl`
  { "B~NO N:P", "md" },
  -- Access logs, Redis, Tomcat, RFC 2822
  { "NO~B~YCN:P", "dmy" },
  -- java.util.logging, JavaScript, Kibana
  { "B~NO~Y N:P", "mdy" },
  { "Y~B~N N:P", "ymd" },
  { "N~B~P N:P", "dmy" },
  { "NO~B N:P", "dm" },
  -- glog and klog, with and without the year; MySQL
  { "LYPP N:P", "ymd" },
  { "LPP%sP:P", "md" },
  { "PPP%s+N:P", "ymd" },
  -- Android's logcat
  { "P[-|]P%sP:P", "md dm" },
  -- Spreadsheets, Windows, Spark
  { "N%.%s?N%.%s?Y N:P", "dmy" },
  { "N[-|]N[-|]Y N:P", "mdy dmy" },
  { "N/N/P N:P", "mdy dmy ymd" },
  -- ISO 8601's basic form, and file names
  { "Y/?P/?P[T_-]?PP", "ymd", seconds = "^(%d%d)()" },
  { "Y/P/P P[.-]P", "ymd", seconds = "^[.-](%d%d)()" },
  -- A time of day alone
  { "T?N:P", "", weak = true },
}

---@type perfclock.Layout[]
local layouts = {}

for index, row in ipairs(TABLE) do
  local orders = {}
  for order in (row[2] .. " "):gmatch "(%a*) " do
    orders[#orders + 1] = order
  end
  -- "|" stands for a slash and nothing else.
  local body = row[1]:gsub("[YNPBOLC/~ ]", PARTS):gsub("|", "/")
  local pattern = "%f[%w]" .. ("()"):rep(3 - #orders[1]) .. body
  layouts[index] = {
    pattern = pattern,
    anchored = "^" .. pattern,
    orders = orders,
    seconds = row.seconds or "^:(%d%d)()",
    weak = row.weak,
  }
end

return layouts
