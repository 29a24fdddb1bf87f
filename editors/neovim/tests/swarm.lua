-- Neovim with the plugin and rust-analyzer, while another worker revises a decision.
-- Run it under editors/tests/with-swarm, as `nvim --clean --headless -l swarm.lua`.

local plugin = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0])))
local support = dofile(plugin .. "/tests/support.lua")
local await, run, text_of = support.await, support.run, support.text_of
local assert_equal, assert_contains = support.assert_equal, support.assert_contains

local LINK = '/* 🦀 */ #[decision("page-size")]'
local ID_START = #"/* 🦀 */ #[decision("

local messages = {}
vim.notify = function(message)
  table.insert(messages, message)
end
local step = support.stepper(function()
  return vim.inspect({ messages = messages, diagnostics = vim.diagnostic.get() })
end)

local is_crate_loaded = false
vim.lsp.config("rust_analyzer", {
  cmd = { "rust-analyzer" },
  filetypes = { "rust" },
  root_markers = { "Cargo.toml" },
  init_options = vim.fn.json_decode(vim.fn.readfile(vim.env.RUST_ANALYZER_SETTINGS)),
  capabilities = { experimental = { serverStatusNotification = true } },
  handlers = {
    ["experimental/serverStatus"] = function(_, status)
      is_crate_loaded = status.quiescent
    end,
  },
})
vim.lsp.enable("rust_analyzer")
vim.opt.runtimepath:prepend(plugin)
vim.cmd.runtime("plugin/keelson.lua")

local function diagnostics_of(source)
  return vim.tbl_filter(function(it)
    return it.source == source
  end, vim.diagnostic.get(0))
end

local function await_finding(severity)
  return await("the finding", function()
    return vim.iter(diagnostics_of("keelson")):find(function(it)
      return it.severity == severity
    end)
  end)
end

local function await_message(part)
  await(part, function()
    return table.concat(messages, "\n"):find(part, 1, true)
  end)
  messages = {}
end

local function await_list(title)
  await(title, function()
    return vim.fn.getqflist({ title = 0 }).title == "Keelson: " .. title
  end)
  vim.cmd.cclose()
  return vim.fn.getqflist()
end

local function hover(line, column)
  vim.api.nvim_win_set_cursor(0, { line, column })
  vim.lsp.buf.hover()
  local window = await("a hover", function()
    local float = vim.b.lsp_floating_preview
    return float and vim.api.nvim_win_is_valid(float) and float
  end)
  local text = text_of(vim.api.nvim_win_get_buf(window))
  vim.api.nvim_win_close(window, true)
  return text
end

local function health()
  vim.cmd("silent checkhealth keelson")
  local report = await("the report", function()
    return vim.bo.filetype == "checkhealth" and text_of(0)
  end)
  vim.cmd.bwipeout()
  return report
end

--- Gives `answer` to each prompt, and returns what the prompts proposed.
local function answer_prompts(answer)
  local defaults = {}
  vim.ui.input = function(prompt, submit)
    table.insert(defaults, prompt.default)
    submit(answer)
  end
  return defaults
end

step("says what to do before a file is open", function()
  vim.cmd.Keelson()
  await_message("open a Rust file")
  assert_contains(health(), "No buffer is attached")
end)

step("starts beside rust-analyzer", function()
  vim.cmd.edit("src/lib.rs")
  await("both servers", function()
    return #vim.lsp.get_clients({ bufnr = 0 }) == 2 and is_crate_loaded
  end)
  assert_equal(vim.fn.getline(1), LINK)
  assert_contains(vim.api.nvim_buf_get_name(0), "my répo")
  local report = health()
  assert_contains(report, "The shared server is process")
  assert_contains(report, "rust-analyzer runs beside it")
  assert_equal(diagnostics_of("keelson"), {})
end)

step("shows a finding that another worktree causes, on the link's id", function()
  run("other-worker", "revises")
  local finding = await_finding(vim.diagnostic.severity.WARN)
  assert_contains(finding.message, "worker `storage` has revised decision `page-size`")
  assert_equal({ finding.lnum, LINK:sub(finding.col + 1, finding.end_col) }, { 0, '"page-size"' })
end)

step("shows rust-analyzer's diagnostics with it", function()
  vim.fn.append("$", "fn broken( {}")
  await("both kinds", function()
    return #diagnostics_of("rust-analyzer") > 0 and #diagnostics_of("keelson") == 1
  end)
  vim.cmd("$delete")
end)

step("hovers the decision", function()
  assert_contains(hover(1, ID_START), "Pages are 4 KiB.")
end)

step("lists the workers, the decisions and the inbox", function()
  vim.cmd.Keelson("workers")
  await_message("wal: 0 changed files, 1 notice, claims src")
  vim.cmd.Keelson("decisions")
  assert_equal(await_list("decisions")[1].text, "Page size (revision 1, 1 link)")
  vim.cmd.Keelson("inbox")
  local notice = await_list("inbox")[1]
  assert_contains(notice.text, "Rows outgrew a page")
  assert_equal({ notice.bufnr, notice.lnum, notice.col }, { vim.fn.bufnr(), 1, ID_START + 1 })
  assert_equal(vim.fn.getcompletion("Keelson d", "cmdline"), { "decisions" })
end)

step("shows the task", function()
  for _, words in ipairs({ { "add", "Checksum each frame" }, { "take", "--role", "worker" } }) do
    assert_equal(vim.system({ "keelson", "task", unpack(words) }):wait().code, 0)
  end
  vim.cmd.Keelson("task")
  await_message("(running): Checksum each frame")
  vim.cmd.Keelson("workers")
  await_message("(Checksum each frame), 0 changed files")
  assert_equal(vim.system({ "keelson", "task", "fail", "--why", "Shown" }):wait().code, 0)
end)

step("acknowledges a notice", function()
  vim.cmd.Keelson({ args = { "ack", "nonesuch" } })
  await_message("has no notice `nonesuch`")
  vim.ui.select = function(items, _, choose)
    choose(items[1])
  end
  vim.cmd.Keelson("ack")
  await_message("0 notices left")
end)

step("finds similar code in another worktree", function()
  local theirs = vim.env.SWARM .. "/storage/src/lib.rs"
  run("other-worker", "writes-code")
  vim.cmd("Keelson similar decode a varint")
  assert_equal(vim.api.nvim_buf_get_name(await_list("like decode a varint")[1].bufnr), theirs)
  run("git", "-C", "../storage", "restore", "src")
end)

step("applies a quick fix", function()
  run("other-worker", "is-merged")
  await_finding(vim.diagnostic.severity.ERROR)
  vim.api.nvim_win_set_cursor(0, { 1, ID_START })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return vim.startswith(action.title, "This code still follows")
    end,
  })
  await("the finding to go", function()
    return #diagnostics_of("keelson") == 0
  end)
  assert_equal(vim.fn.getline(1), '/* 🦀 */ #[decision("page-size", rev = 2)]')
end)

step("asks once for a Rust item's new name", function()
  vim.api.nvim_win_set_cursor(0, { 5, 12 })
  local proposed = answer_prompts("Start")
  vim.lsp.buf.rename()
  await("the new name", function()
    return vim.fn.getline(5) == "pub struct Start;"
  end)
  assert_equal(proposed, { "Offset" })
end)

step("lists a lens's places", function()
  vim.cmd.edit({ "docs/decisions/page-size.md" })
  local client = await("the client", function()
    return vim.lsp.get_clients({ bufnr = 0 })[1]
  end)
  local document = { textDocument = vim.lsp.util.make_text_document_params() }
  local lens = client:request_sync("textDocument/codeLens", document, 60000).result[1]
  client:exec_cmd(lens.command, { bufnr = 0 })
  assert_equal(await_list("1 link")[1].col, ID_START + 1)
end)

step("renames a decision with its file", function()
  local proposed = answer_prompts("pages")
  vim.lsp.buf.rename()
  await("the file to move", function()
    return vim.uv.fs_stat("docs/decisions/pages.md")
  end)
  assert_equal(proposed, { "page-size" })
  assert_contains(text_of(vim.fn.bufnr("src/lib.rs")), '#[decision("pages", rev = 2)]')
end)

step("stays out of dependencies, and of repositories with no Rust", function()
  vim.env.CARGO_HOME = vim.env.SWARM .. "/cargo"
  for _, file in ipairs({ "cargo/git/checkouts/lib.rs", "notes/README.md" }) do
    local path = vim.fs.joinpath(vim.env.SWARM, file)
    run("git", "init", vim.fs.dirname(path))
    vim.cmd.edit({ path })
    assert_equal(require("keelson.worktree").of(0), nil)
  end
end)

step("says how to install a missing program", function()
  vim.lsp.config("keelson", { cmd = { "nonesuch", "lsp" } })
  assert_contains(health(), "`nonesuch` is not an executable")
end)
