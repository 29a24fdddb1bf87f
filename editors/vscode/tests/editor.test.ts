// The packaged extension in a real VS Code, while another worker revises a decision.
// It runs under editors/tests/with-swarm. SCREENSHOTS names a folder for a picture of each step.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, test } from "node:test";

import { startWorkbench } from "./workbench.ts";

const workbench = await startWorkbench(resolve("../../code-server"));
const { page } = workbench;
after(() => workbench.close());

let hasFailed = false;

/** Each step builds on the last, so none runs after a failure. */
function step(name: string, act: () => Promise<void>): void {
  void test(name, async (context) => {
    if (hasFailed) {
      context.skip();
      return;
    }
    try {
      await act();
    } catch (error) {
      hasFailed = true;
      throw error;
    } finally {
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
    }
  });
}

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8" });
}

function row(text: string | RegExp) {
  return page.locator(".sidebar .monaco-list-row", { hasText: text });
}

function status(label: string | RegExp) {
  return page.locator(".statusbar").getByRole("button", { name: label });
}

async function command(title: string): Promise<void> {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${title}`);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first().click();
}

step("lists the workers and the decisions", async () => {
  await workbench.visit(process.cwd());
  await status("Keelson: 0 notices").click();
  await page.getByText("Nothing needs your attention.").waitFor();
  await row(/^wal.*here/).click();
  await row("claims src").waitFor();
  await row(/Page size.*revision 1, 1 link/).waitFor();
});

step("shows a notice and a finding that another worktree causes", async () => {
  run("other-worker", "revises");
  await status("Keelson: 1 notice").waitFor();
  await row(/^storage.*1 changed file/).waitFor();
  await status(/^Warnings: 1$/).waitFor();
  await row("stale-link from storage").click();
  await status("Ln 1, Col 20").waitFor();
  await page.locator(".squiggly-warning").waitFor();
});

step("hovers the decision", async () => {
  await command("Show or Focus Hover");
  const hover = page.locator(".monaco-hover", { hasText: "Pages are 4 KiB." });
  await hover.getByText("worker `storage` has revised decision").waitFor();
  await status(/^Warnings: 1$/).waitFor();
});

step("acknowledges the notice", async () => {
  await page.keyboard.press("Escape");
  await row("stale-link from storage").hover();
  await page.getByRole("button", { name: "Acknowledge Notice" }).click();
  await status("Keelson: 0 notices").waitFor();
  assert.doesNotMatch(run("keelson", "inbox"), /stale-link/);
});

step("applies a quick fix", async () => {
  run("other-worker", "is-merged");
  await row(/Page size.*revision 2, 1 link/).waitFor();
  await page.locator(".squiggly-error").waitFor();
  await command("Quick Fix...");
  await page.locator(".action-widget").getByText("This code still follows").waitFor();
  await page.keyboard.press("Enter");
  await status("No Problems").waitFor();
  await page.keyboard.press("Control+S");
  await page.locator(".tab.active:not(.dirty)").waitFor();
  const [line] = readFileSync("src/lib.rs", "utf8").split("\n");
  assert.equal(line, '/* 🦀 */ #[decision("page-size", rev = 2)]');
});

step("lists a lens's places", async () => {
  await row("Page size").click();
  await page.locator(".codelens-decoration").getByText("1 link").click();
  await page.locator(".peekview-widget .peekview-title", { hasText: "lib.rs" }).waitFor();
});

step("finds similar code in another worktree", async () => {
  run("other-worker", "writes-code");
  await command("Keelson: Find Similar Code");
  await page.getByText("What should the code do?").first().waitFor();
  await page.locator(".quick-input-box input").fill("decode a varint");
  await page.keyboard.press("Enter");
  await page.locator(".quick-input-list").getByText("src/lib.rs:6 in storage").click();
  await page.locator(".view-line", { hasText: "decode_varint" }).waitFor();
});

step("lets the server stop, and comes back when asked", async () => {
  run("keelson", "stop");
  await row(/server/)
    .first()
    .waitFor();
  assert.match(run("keelson", "status", "--format", "json"), /"pid": null/);
  await row(/server/)
    .first()
    .click();
  await status("Keelson: 0 notices").waitFor();
});

step("says what to do about a missing program", async () => {
  workbench.configure({ "keelson.path": "nonesuch" });
  await page.locator(".notification-toast", { hasText: "cannot run `nonesuch`" }).waitFor();
  workbench.configure({ "keelson.worker": "ada" });
  await row(/^ada/).waitFor();
});

step("serves two worktrees in one window", async () => {
  workbench.configure({});
  await workbench.visit(resolve(".."));
  for (const worktree of ["wal", "storage"]) {
    await page.locator(".explorer-folders-view").waitFor();
    await page.keyboard.press("Control+P");
    await page.locator(".quick-input-box input").fill(`${worktree}/src/lib.rs`);
    const file = page.locator(".quick-input-list .monaco-list-row", { hasText: worktree });
    await file.first().click();
    await page.locator(".breadcrumbs-control", { hasText: worktree }).waitFor();
  }
  await status(/^Keelson/).click();
  await row(/Page size/)
    .nth(1)
    .waitFor();
});
