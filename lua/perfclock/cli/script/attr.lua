-- A perf_event_attr in perf's words: each member that is not zero, in the structure's order.
local details = require "perfclock.details"

local SAMPLE_BITS = [[
  IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER
  WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE
  CODE_PAGE_SIZE WEIGHT_STRUCT ]]
local SAMPLE_ORDER = [[
  IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER
  IDENTIFIER REGS_INTR DATA_SRC WEIGHT PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE
  WEIGHT_STRUCT TRANSACTION ]]
local READ_BITS = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"
local BRANCH_BITS = [[
  USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP
  CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS ]]

local MEMBERS = [[
  type size config sample_period sample_freq sample_type read_format disabled inherit pinned
  exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq inherit_stat
  enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host exclude_guest
  exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch
  write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread
  remove_on_exec sigtrap defer_callchain defer_output wakeup_events wakeup_watermark bp_type config1
  config2 branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr
  aux_watermark sample_max_stack aux_sample_size sig_data config3 config4 ]]

local UNIONS = {
  sample_period = "{ sample_period, sample_freq }",
  sample_freq = "{ sample_period, sample_freq }",
  wakeup_events = "{ wakeup_events, wakeup_watermark }",
  wakeup_watermark = "{ wakeup_events, wakeup_watermark }",
  config1 = "{ bp_addr, config1 }",
  config2 = "{ bp_len, config2 }",
}

---@param value number|string
---@param names string of the bits, from the lowest
---@param order string? in which they are shown
---@return string
local function bit_names(value, names, order)
  local set, shown, rest = {}, {}, tonumber(value) % 2 ^ 32
  for name in names:gmatch "%S+" do
    set[name], rest = rest % 2 == 1, math.floor(rest / 2)
  end
  for name in (order or names):gmatch "%S+" do
    if set[name] then shown[#shown + 1] = name end
  end
  return table.concat(shown, "|")
end

---@param name string
---@param value any
---@return string
local function show(name, value)
  if value == true then return "1" end
  if name == "sample_type" then return bit_names(value, SAMPLE_BITS, SAMPLE_ORDER) end
  if name == "read_format" then return bit_names(value, READ_BITS) end
  if name == "branch_sample_type" then return bit_names(value, BRANCH_BITS) end
  local hexadecimal = name:find "^config" or name:find "^sample_regs"
  return (hexadecimal and "0x%x" or name == "clockid" and "%d" or "%u"):format(details.int64(value))
end

---@param attr table<string, any>
---@param unions boolean name a member as perf does, together with those that share its place
---@return string[] # each "name = value"
return function(attr, unions)
  local members = {}
  for name in MEMBERS:gmatch "%S+" do
    local value = attr[name]
    if value and (value ~= 0 or name == "clockid" and not unions) then
      members[#members + 1] = (unions and UNIONS[name] or name) .. " = " .. show(name, value)
    end
  end
  return members
end
