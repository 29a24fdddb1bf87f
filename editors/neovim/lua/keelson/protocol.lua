-- Keelson's own requests, and the parts of their replies that the plugin reads.

---@class keelson.Location
---@field path string From its worktree's root.
---@field line integer From 1.
---@field column integer From 1, in characters.
---@field worker? string Set where the place is in another worker's view.

---@class keelson.Match : keelson.Location
---@field signature string

---@class keelson.Notice
---@field id string
---@field rule string
---@field from string
---@field message string
---@field locations keelson.Location[]

---@class keelson.Decision
---@field id string
---@field path string
---@field title? string
---@field status string
---@field rev integer
---@field links integer

---@class keelson.Worker
---@field name string
---@field path? string
---@field changed_files integer
---@field notices integer
---@field idle boolean
---@field task? { id: string, title: string }

---@class keelson.Status
---@field server { pid?: integer }
---@field workers keelson.Worker[]
---@field claims { worker: string, pattern: string }[]
---@field problems string[]

local M = {}

--- JSON's null arrives as nil in Neovim 0.11, and as `vim.NIL` later.
---@param value any
---@return any
function M.without_nulls(value)
  if type(value) == "table" then
    return vim.tbl_map(M.without_nulls, value)
  elseif value ~= vim.NIL then
    return value
  end
end

--- Sends `keelson/NAME`. An error is shown instead of being passed on.
---@param client vim.lsp.Client
---@param name string
---@param params? table
---@param on_reply fun(reply: any)
function M.request(client, name, params, on_reply)
  ---@diagnostic disable-next-line: param-type-mismatch -- The type lists only LSP's own methods.
  client:request("keelson/" .. name, params or vim.empty_dict(), function(error, reply)
    if error then
      vim.notify("Keelson: " .. error.message, vim.log.levels.ERROR)
    else
      on_reply(M.without_nulls(reply))
    end
  end)
end

return M
