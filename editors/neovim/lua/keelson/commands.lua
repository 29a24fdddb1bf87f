-- The subcommands of `:Keelson`.

local protocol = require("keelson.protocol")
local quickfix = require("keelson.quickfix")
local worktree = require("keelson.worktree")

local M = {}

---@type table<string, fun(client: vim.lsp.Client, words: string[])>
local commands = {}

---@param number integer
---@param noun string
---@return string
local function count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---@param notice keelson.Notice
---@return string
local function headline(notice)
  return ("%s %s: %s"):format(notice.id, notice.rule, notice.message:match("[^\n]*"))
end

---@param client vim.lsp.Client
---@param use fun(notices: keelson.Notice[])
local function with_notices(client, use)
  protocol.request(client, "inbox", nil, function(reply)
    if #reply.notices == 0 then
      vim.notify("Keelson: the inbox is empty")
    else
      use(reply.notices)
    end
  end)
end

function commands.inbox(client)
  with_notices(client, function(notices)
    local entries = {} ---@type keelson.Entry[]
    for _, notice in ipairs(notices) do
      table.insert(entries, { text = headline(notice), location = notice.locations[1] })
      for line in notice.message:gmatch("\n([^\n]+)") do
        table.insert(entries, { text = line })
      end
      for _, location in ipairs(vim.list_slice(notice.locations, 2)) do
        table.insert(entries, { text = notice.id .. " also here", location = location })
      end
    end
    quickfix.show(client, "inbox", entries)
  end)
end

function commands.ack(client, ids)
  if #ids > 0 then
    return protocol.request(client, "inbox", { ack = ids }, function(reply)
      vim.notify(("Keelson: %s left"):format(count(#reply.notices, "notice")))
    end)
  end
  with_notices(client, function(notices)
    vim.ui.select(notices, { prompt = "Acknowledge:", format_item = headline }, function(notice)
      if notice then
        commands.ack(client, { notice.id })
      end
    end)
  end)
end

function commands.decisions(client)
  ---@param decision keelson.Decision
  ---@return keelson.Entry
  local function entry(decision)
    local status = decision.status == "none" and "" or decision.status .. ", "
    local name, links = decision.title or decision.id, count(decision.links, "link")
    return {
      text = ("%s (%srevision %d, %s)"):format(name, status, decision.rev, links),
      location = { path = decision.path, line = 1, column = 1 },
    }
  end
  protocol.request(client, "decision/list", nil, function(reply)
    quickfix.show(client, "decisions", vim.tbl_map(entry, reply.decisions))
  end)
end

function commands.similar(client, words)
  if #words == 0 then
    return vim.notify("Keelson: say what to look for: `:Keelson similar decode a varint`")
  end
  ---@param match keelson.Match
  ---@return keelson.Entry
  local function entry(match)
    return { text = match.signature, location = match }
  end
  local text = table.concat(words, " ")
  protocol.request(client, "similar", { text = text }, function(reply)
    if #reply.matches == 0 then
      return vim.notify("Keelson: nothing is like " .. text)
    end
    quickfix.show(client, "like " .. text, vim.tbl_map(entry, reply.matches))
  end)
end

function commands.task(client, ids)
  protocol.request(client, "task/show", ids[1] and { id = ids[1] }, function(reply)
    local task = reply.task
    local lines = { ("Task %s (%s): %s"):format(task.id, task.state, task.title), task.brief }
    vim.list_extend(lines, reply.stale_premises)
    vim.notify(vim.trim(table.concat(lines, "\n")))
  end)
end

function commands.workers(client)
  ---@param status keelson.Status
  protocol.request(client, "status", nil, function(status)
    ---@param worker keelson.Worker
    ---@return string
    local function line(worker)
      local facts = { count(worker.changed_files, "changed file"), count(worker.notices, "notice") }
      if worker.task then
        table.insert(facts, 1, ("task %s (%s)"):format(worker.task.id, worker.task.title))
      end
      for _, claim in ipairs(status.claims) do
        if claim.worker == worker.name then
          table.insert(facts, "claims " .. claim.pattern)
        end
      end
      local name = worker.idle and worker.name .. " (idle)" or worker.name
      return name .. ": " .. table.concat(facts, ", ")
    end
    vim.notify(table.concat(vim.tbl_map(line, status.workers), "\n"))
  end)
end

---@return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(commands))
end

---@param words string[] With none, it shows the inbox.
function M.run(words)
  local command, client = commands[words[1] or "inbox"], worktree.client()
  if not command then
    local known = table.concat(names(), ", ")
    vim.notify(("Keelson: `%s` is none of %s"):format(words[1], known), vim.log.levels.ERROR)
  elseif not client then
    local advice = "open a Rust file in a git worktree, or run `:checkhealth keelson`"
    vim.notify("Keelson is not running here: " .. advice, vim.log.levels.ERROR)
  else
    command(client, vim.list_slice(words, 2))
  end
end

---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(line)
  local typed = line:match("K%a*%s+(%a*)$")
  return vim.tbl_filter(function(name)
    return typed ~= nil and vim.startswith(name, typed)
  end, names())
end

return M
