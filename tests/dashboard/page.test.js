// Drives the dashboard in Chromium, against a real run with scripted agents. The tests share that run, and go in order.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { after, before, test } from "node:test";
import { Scene } from "./scene.js";

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const MARKUP = `"'><img src=x onerror=window.ran=1>`;
const SCRIPT = String.raw`
[ -n "$KEELSON_LENS" ] && case $prompt in
  *onerror*) keelson review add src/lib.rs:1 --priority 2 "finding $MARKUP"; exec keelson review done ;;
  *) exec keelson review done ;;
esac
case "$KEELSON_TASK_TITLE/$prompt" in
  Ask/*"is: "*) printf '%s\n' "$prompt" | sed -n 's/.*is: //p' > answers.txt
    [ "$(wc -l < answers.txt)" = 1 ] && exec keelson ask 'Which name?' ;;
  Ask/*) exec keelson ask 'How wide?' --option narrow --option broad ;;
  Wait/*TURN_LEFT*) echo left >> way.txt ;;
  Wait/*) echo started >> way.txt; echo Thinking; exec sleep 1000 ;;
  Keep/*) exec sleep 1000 ;;
  Write/*'words.txt:2 ('?second?'): Say it better'*) printf 'first\nbetter\n' > words.txt ;;
  Write/*) printf 'first\nsecond\n' > words.txt ;;
  Name/*) echo named > "$(printf '%s\n' "$prompt" | sed -n 's/.*NAME=//p' | head -1)" ;;
  Try/*) echo $KEELSON_TASK > rival.txt ;;
  Large/*) seq 1500000 > large.txt; tr -d '\n' < large.txt | fold -w 200; echo; yes $(seq 50) | head -c 1000000; exec sleep 1000 ;;
  Markup*) echo "code $MARKUP" > "path $MARKUP"; echo "log $MARKUP"; keelson usage add --model "model $MARKUP" --input 1 --output 1
    exec keelson task done --note "note $MARKUP" ;;
  Doubt/*) exec keelson ask "question $MARKUP" --option "option $MARKUP" ;;
  Fail/*) exec keelson task fail --why "reason $MARKUP" ;;
esac
keelson task done`;

const files = { "Cargo.toml": '[package]\nname = "storage"\nversion = "0.1.0"\n', "src/lib.rs": "pub fn open() {}\n".repeat(20) };
const scene = new Scene(files, SCRIPT, 'approve = true\n[review.lenses.output]\nsees = "diff"');
const stateOf = (state, id) => state.tasks.find((it) => it.id === id)?.state;
const add = (...words) => scene.keelson("task", "add", ...words).task.id;
const button = (name) => page.getByRole("button", { name, exact: true });
const told = (words) => page.locator("#outcome", { hasText: words }).waitFor();
const faults = [];
let page;

async function land(id) {
  await page.goto(scene.url(`/tasks/${id}`));
  await button("Approve").click();
  await page.locator("#state .landed").waitFor();
}

before(async () => {
  scene.env.MARKUP = MARKUP;
  await scene.serve();
  page = await scene.browse();
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (request) => request.url().startsWith(scene.address.origin) || faults.push(request.url()));
});

after(() => scene.close());

test("an empty repository says what to do, and a task can be added", async () => {
  await page.goto(scene.url("/"));
  await page.getByText("Nothing waits for you").waitFor();
  await page.keyboard.press("Alt+2");
  await page.getByText("There is no task yet").waitFor();
  await page.getByRole("link", { name: "Add a task" }).click();
  await page.getByLabel("Title").fill("Keep");
  await page.getByLabel("Scope").fill("nonesuch");
  await button("Add the task").click();
  await told("Not done");
  await page.getByLabel("Scope").fill("./keep.txt");
  await page.getByLabel("Title").press("Enter");
  await told("Added task 1");
  assert.deepEqual(scene.keelson("task", "show", "1").task.scope, ["keep.txt"]);
  // That task's agent keeps the run going.
  scene.start("run", "--jobs=6");
});

test("a question appears by itself, what is being typed survives, and answers reach the agent", async () => {
  await page.goto(scene.url("/"));
  const id = add("Ask");
  await button("broad").click();
  await page.getByText("Which name?").waitFor();
  await page.getByLabel("Your answer").fill("Frame");
  scene.keelson("ask", "Is anyone there?");
  await page.getByText("Is anyone there?").waitFor();
  await page.keyboard.press("Enter");
  await button("Approve").click();
  await scene.until((it) => stateOf(it, id) === "landed");
  assert.equal(scene.git("show", "main:answers.txt"), "broad\nFrame");
});

test("an agent is stopped, retried and redirected, and keeps its work", async () => {
  const id = add("Wait");
  await page.goto(scene.url("/agents"));
  await page.getByRole("row", { name: /Wait.*Thinking/ }).getByRole("link", { name: /Wait/ }).click();
  await button("Stop").click();
  await page.locator("#state .cancelled").waitFor();
  await button("Retry").click();
  await page.getByLabel("What to do differently").fill("TURN_LEFT");
  await page.getByRole("link", { name: "Log", exact: true }).click();
  await page.getByText(/Session 2.*Thinking/s).waitFor();
  await page.reload();
  await page.getByRole("link", { name: "Summary" }).click();
  await button("Redirect").click();
  await told("Redirected");
  await land(id);
  assert.equal(scene.git("show", "main:way.txt"), "started\nstarted\nleft");
});

test("a comment on a line sends the work back, and an approval is only for the commit that was seen", async () => {
  const id = add("Write");
  const { approvals: [first] } = await scene.until((it) => it.approvals.length === 1);
  await page.goto(scene.url(`/tasks/${id}/diff`));
  await button("Comment on line 2").click();
  await page.getByLabel("What must change").fill("Say it better");
  await button("Send back for rework").click();
  await page.locator(".line.added", { hasText: "better" }).waitFor();
  await scene.until((it) => it.approvals.length === 1 && it.approvals[0].tip !== first.tip);

  await button("Approve").click();
  await told("has been queued again since you looked");
  await button("Approve").click();
  await page.locator("#state .landed").waitFor();
  assert.equal(scene.git("show", "main:words.txt"), "first\nbetter");
});

test("a click does not reach a button that has just taken another's place", async () => {
  const ids = ["first.txt", "second.txt"].map((it) => add("Name", "--brief", `NAME=${it}`));
  const { approvals } = await scene.until((it) => it.approvals.length === 2);
  await page.goto(scene.url("/"));
  const clock = await page.context().newCDPSession(page);
  await clock.send("Animation.setPlaybackRate", { playbackRate: 0 });
  const { x, y } = await button("Approve").first().boundingBox();
  scene.keelson("land", "--approve", approvals[0].branch);
  await page.locator(`#approval-${approvals[0].position}`).waitFor({ state: "detached" });
  const isHit = () => page.evaluate((at) => document.elementFromPoint(...at).matches("button"), [x + 5, y + 5]);
  assert.equal(await isHit(), false);
  await clock.send("Animation.setPlaybackRate", { playbackRate: 1 });
  await page.evaluate(() => Promise.all(document.getAnimations().map((it) => it.finished)));
  assert.equal(await isHit(), true);
  await button("Approve").click();
  await scene.until((it) => ids.every((id) => stateOf(it, id) === "landed"));
});

test("a note that was written for another state is refused with the reason, and is kept", async () => {
  const id = add("Later", "--after=1");
  await page.goto(scene.url(`/tasks/${id}`));
  await page.getByLabel("What to do differently").fill("Mind the gap");
  scene.keelson("task", "cancel", id);
  scene.keelson("task", "retry", id);
  await button("Redirect").click();
  await told("has changed since you looked");
  assert.ok(scene.keelson("task", "show", id).log.every((it) => !it.text.includes("gap")));
  await button("Redirect").click();
  await told("Redirected");
  assert.ok(scene.keelson("task", "show", id).log.some((it) => it.text === "Mind the gap"));
});

test("rivals are compared side by side, and one is picked", async () => {
  const id = Number(add("Try", "--rivals=2"));
  await page.goto(scene.url("/"));
  await page.getByRole("link", { name: "Compare" }).click();
  const [left, right] = await Promise.all([1, 2].map((it) => page.locator(`#rival-${id + it} .added`).boundingBox()));
  assert.ok(left.y === right.y && left.x < right.x);
  await button(`Pick rival ${id + 2}`).click();
  await told("Picked");
  await land(id + 2);
  assert.equal(scene.git("show", "main:rival.txt"), String(id + 2));
  assert.equal(scene.keelson("task", "show", String(id + 1)).task.state, "cancelled");
});

test("an agent that Keelson did not start is shown, and gets a comment in its inbox", async () => {
  scene.git("worktree", "add", "--quiet", "-b", "own", "../own");
  scene.write("../own/src/new.rs", "pub fn untracked() {}\n");
  await page.goto(scene.url("/agents?find=own"));
  await page.getByRole("row", { name: "edited src/new.rs" }).getByRole("link").click();
  await button("Comment on line 1").click();
  await page.getByLabel("What must change").fill("Test this");
  await button("Send to its inbox").click();
  await told("Sent");
  assert.match(scene.keelson("-C", "../own", "inbox").notices[0].message, /src\/new.rs:1 \(`pub fn untracked\(\) {}`\): Test this/);
  assert.equal(scene.git("-C", "../own", "status", "--porcelain"), "?? src/new.rs");
});

test("markup stays text on every screen, and each is accessible in both themes and at two widths", async () => {
  const id = add(`Markup title ${MARKUP}`, "--brief", `brief ${MARKUP}`, "--accept", `true # ${MARKUP}`);
  const [, failing, contest] = [add("Doubt"), add("Fail"), add("Try", "--rivals=2")];
  const branch = "<b>branch</b>";
  scene.git("worktree", "add", "--quiet", "-b", branch, "../odd");
  await scene.until((it) => it.approvals.length && it.contests.length && it.questions.length === 2 && stateOf(it, failing) === "failed");
  const screens = {
    "/": ["question", "option", "reason"],
    "/tasks": ["title"],
    [`/tasks?find=${encodeURIComponent(MARKUP)}`]: ["title"],
    [`/tasks/${id}`]: ["title", "brief", "note", "finding"],
    [`/tasks/${id}/diff`]: ["path", "code"],
    [`/tasks/${id}/log`]: ["log"],
    [`/landing/diff?branch=keelson-task-${id}`]: ["path"],
    "/review": ["finding"],
    "/cost?by=model": ["model"],
    "/cost?by=task": ["title"],
    ...Object.fromEntries([`/tasks/${contest}`, "/tasks/new", "/agents", "/agent?name=own", "/landing", "/code", "/tasks/999"].map((it) => [it, []])),
  };
  for (const [screen, fields] of Object.entries(screens)) {
    await page.goto(scene.url(screen));
    const text = await page.locator("main").textContent();
    for (const field of fields) assert.ok(text.includes(`${field} ${MARKUP}`), `${field} on ${screen}`);
    if (screen === "/agents") assert.ok(text.includes(branch));
    assert.equal(await page.locator("img, main b").count(), 0, screen);
    await page.evaluate(AXE);
    for (const [colorScheme, width] of [["light", 1280], ["dark", 390]]) {
      await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
      const { violations } = await page.evaluate(() => globalThis.axe.run());
      const serious = violations.filter((it) => ["serious", "critical"].includes(it.impact));
      assert.deepEqual(serious.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`), [], screen);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${screen} is too wide`);
    }
  }
});

test("a log and a diff of 10 MB come a page at a time", async () => {
  const id = add("Large");
  await page.goto(scene.url(`/tasks/${id}/log`));
  await page.getByText(/of 1\d,\d{3},\d{3}/).waitFor();
  await page.getByRole("link", { name: "Earlier" }).click();
  await page.getByRole("link", { name: "Follow" }).waitFor();
  assert.ok((await page.content()).length < 100_000);
  await page.getByRole("link", { name: "Diff", exact: true }).click();
  await page.getByRole("link", { name: "Last" }).click();
  await button("Comment on line 1500000").waitFor();
  assert.ok((await page.content()).length < 200_000);
});

test("the page says when the dashboard has gone, and catches up when it is back", async () => {
  await page.goto(scene.url("/tasks"));
  await scene.end(scene.dashboard);
  await page.getByRole("alert").getByText("does not answer").waitFor();
  add("Meanwhile", "--after=1");
  scene.keelson("stop");
  await scene.serve();
  await page.getByRole("link", { name: "Meanwhile" }).waitFor();
  await page.locator("#connection:empty").waitFor({ state: "attached" });

  await scene.end(scene.dashboard);
  await scene.serve("--new-token");
  await page.getByRole("alert").getByText("lacks the dashboard's token").waitFor();
  assert.deepEqual(faults, []);
});
