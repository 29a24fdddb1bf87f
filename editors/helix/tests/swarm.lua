-- Helix with both servers, while another worker revises a decision. Helix has no headless mode, so
-- Neovim serves as its terminal. Run it under editors/tests/with-swarm, as `nvim -l swarm.lua`.

local helix = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0])))
local support = dofile(helix .. "/../neovim/tests/support.lua")
local await, run = support.await, support.run

local configuration = vim.env.XDG_CONFIG_HOME .. "/helix/"
local languages = vim.fn.readfile(helix .. "/languages.toml")
-- Keeps rust-analyzer from building anything, and from reading the standard library.
vim.list_extend(languages, {
  "[language-server.rust-analyzer.config]",
  "cachePriming.enable = false",
  "cargo = { buildScripts.enable = false, sysroot = 'nowhere' }",
  "checkOnSave = false",
  "procMacro.enable = false",
})
vim.fn.mkdir(configuration, "p")
vim.fn.writefile(languages, configuration .. "languages.toml")

local terminal = vim.fn.jobstart({ "hx", "src/lib.rs" }, { term = true })

local function screen()
  return support.text_of(0)
end
local step = support.stepper(screen)

local function type_keys(keys)
  vim.fn.chansend(terminal, keys)
end

local function await_screen(text)
  await(text, function()
    return screen():find(text, 1, true)
  end)
end

-- In the kitty keyboard protocol. A bare escape byte would join the next key.
local ESCAPE = "\27[27u"
local UP = "\27[A"
local MARK = "●"

step("shows a finding that another worktree causes", function()
  await_screen('#[decision("page-size")]')
  run("other-worker", "revises")
  type_keys('f"')
  await_screen("worker `storage` has revised decision")
end)

step("hovers the decision", function()
  type_keys(";l k")
  await_screen("Pages are 4 KiB.")
  type_keys(ESCAPE)
end)

step("applies a quick fix", function()
  run("other-worker", "is-merged")
  await_screen("is at revision 2")
  type_keys(" a")
  await_screen("This code still follows")
  -- Keelson's actions follow rust-analyzer's, and the menu wraps around.
  type_keys(UP .. "\r")
  await("the finding to go", function()
    return not screen():find(MARK, 1, true)
  end)
  type_keys(":write --no-format\r")
  await_screen("written")
  support.assert_equal(
    vim.fn.readfile("src/lib.rs")[1],
    '/* 🦀 */ #[decision("page-size", rev = 2)]'
  )
end)

step("shows rust-analyzer's diagnostics too", function()
  type_keys("ggOfn broken( {}" .. ESCAPE)
  await_screen(MARK)
  type_keys(" d")
  await_screen("rust-analyzer")
end)

type_keys(ESCAPE .. ":quit!\r")
vim.fn.jobwait({ terminal }, 60000)
