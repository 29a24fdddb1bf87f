// The official MCP client lists and calls every tool of `keelson mcp`, among three workers.
// KEELSON is the binary under test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { after, before, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const keelson = path.resolve(process.env.KEELSON ?? "../../target/debug/keelson");
const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "keelson mcp é-")));
const [main, storage, log] = ["main", "storage", "log"].map((name) => path.join(scratch, name));
const client = new Client({ name: "keelson-tests", version: "1" });
const called = new Set();

const varint = (name) => `pub fn ${name}(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0u64;
    let mut shift = 0u32;
    for (index, byte) in bytes.iter().enumerate() {
        if shift >= 64 {
            return None;
        }
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some((value, index + 1));
        }
        shift += 7;
    }
    None
}
`;
const repeated = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join("");

function git(cwd, ...words) {
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
  execFileSync("git", [...identity, ...words], { cwd, env, stdio: "pipe" });
}

function write(root, file, text) {
  fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
  fs.writeFileSync(path.join(root, file), text);
}

function replace(root, file, old, text) {
  write(root, file, fs.readFileSync(path.join(root, file), "utf8").replace(old, text));
}

async function call(name, directory, fields = {}) {
  const result = await client.callTool({ name, arguments: { directory, ...fields } });
  const { text } = result.content[0];
  assert.ok(!result.isError, text);
  assert.deepEqual(JSON.parse(text), result.structuredContent);
  assert.ok(text.length <= 12_000, `${name} gave ${text.length} characters`);
  called.add(name);
  return result.structuredContent;
}

async function fails(name, directory, fields, pattern) {
  const result = await client.callTool({ name, arguments: { directory, ...fields } });
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, pattern);
  const { code } = result.structuredContent.error;
  assert.ok(result.content[0].text.split("\n").at(-1).includes(code));
  return code;
}

before(async () => {
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2024"\n`;
  write(main, "Cargo.toml", '[workspace]\nresolver = "3"\nmembers = ["pager", "wal"]\n');
  write(main, "pager/Cargo.toml", manifest("pager"));
  write(main, "pager/src/lib.rs", `pub mod table;\npub fn read() {}\n${varint("read_varint")}`);
  write(main, "pager/src/table.rs", repeated(1600, (at) => `pub const C${at}: u32 = ${at};\n`));
  write(main, "wal/Cargo.toml", `${manifest("wal")}[dependencies]\npager.path = "../pager"\n`);
  write(main, "wal/src/lib.rs", "pub fn replay() { pager::read() }\n");
  git(main, "init", "--initial-branch=main");
  git(main, "add", "--all");
  git(main, "commit", "--message=Start");
  // It starts outside the repository, and before the other worktrees exist.
  await client.connect(new StdioClientTransport({ command: keelson, args: ["mcp"], cwd: scratch }));
  git(main, "worktree", "add", storage);
  git(main, "worktree", "add", log);
});

after(async () => {
  await client.close();
  execFileSync(keelson, ["stop"], { cwd: main });
  fs.rmSync(scratch, { recursive: true });
});

test("each tool is described briefly, and takes a directory", async () => {
  const { tools } = await client.listTools();
  assert.equal(tools.length, 18);
  const forTasks = tools.filter(({ name }) => ["task", "plan", "talk"].includes(name));
  assert.ok(JSON.stringify(forTasks).length < 6000);
  for (const { name, description, inputSchema } of tools) {
    assert.ok(description.length > 100 && description.length < 1000, name);
    assert.ok(inputSchema.properties.directory.description, name);
    assert.doesNotMatch(JSON.stringify(inputSchema), /\$ref|oneOf|anyOf/, name);
  }
  assert.match(client.getInstructions(), /brief/);
});

test("a mistake is a result that the model can read", async () => {
  await fails("check", undefined, {}, /pass your worktree as `directory`/);
  await fails("check", path.join(scratch, "gone"), {}, /gone/);
  await fails("check", log, { chnaged: true }, /takes no `chnaged`/);
  await fails("check", log, { limit: 0 }, /nonzero/);
  await fails("hotspots", log, { kind: "bugs" }, /megafiles/);
  await fails("break", log, { action: "close" }, /needs `id`/);
  await assert.rejects(client.callTool({ name: "absent", arguments: {} }), /no tool/);
});

test("claim", async () => {
  const { claims } = await call("claim", log, { patterns: ["wal"], ttl: "2h" });
  assert.deepEqual([claims[0].worker, claims[0].ttl_ms], ["log", 7_200_000]);
  await fails("claim", storage, { patterns: ["wal"] }, /`log`/);
  const owners = async (pattern) =>
    (await call("claim", main, { action: "owners", patterns: [pattern] })).owners;
  await call("claim", main, { patterns: ["pager"], worker: "planner" });
  assert.deepEqual(await owners("pager"), ["planner"]);
  await call("claim", main, { action: "release", worker: "planner" });
  assert.deepEqual(await owners("pager"), []);
});

test("similar, check and hotspots find a twin", async () => {
  const { matches } = await call("similar", log, { text: "read a varint" });
  assert.equal(matches[0].symbol, "read_varint");
  write(log, "wal/src/frame.rs", varint("frame_length"));
  const rules = async (fields) => (await call("check", log, fields)).findings.map((it) => it.rule);
  assert.deepEqual(await rules({}), ["split-brain"]);
  assert.deepEqual(await rules({ all: true }), ["split-brain", "megafile"]);
  const hotspots = async (kind) => (await call("hotspots", log, { kind })).findings;
  assert.match((await hotspots("duplicates"))[0].message, /frame_length/);
  assert.equal((await hotspots("megafiles"))[0].locations[0].path, "pager/src/table.rs");
  assert.deepEqual(await hotspots("ossified"), []);
  const { merge_order } = await call("hotspots", log, { kind: "collisions" });
  assert.equal(merge_order[0].worker, "log");
  fs.rmSync(path.join(log, "wal/src/frame.rs"));
});

test("impact, break, inbox and status follow a break", async () => {
  replace(storage, "pager/src/lib.rs", "read()", "read(_page: u32)");
  assert.equal((await call("impact", storage)).findings[0].locations[1].path, "wal/src/lib.rs");
  const declared = await call("break", storage, { action: "declare", id: "pages", why: "By page" });
  assert.deepEqual(declared.files, [".keelson/breaks/pages.toml"]);
  assert.equal((await call("break", log, { action: "list" })).breaks[0].open[0].owner, "log");
  const { waits } = await call("status", main);
  assert.ok(waits.some((it) => it.worker === "log" && it.on === "storage"));
  await fails("break", storage, { action: "close", id: "pages" }, /wal/);

  const [notice] = (await call("inbox", log)).notices;
  assert.match(notice.message, /By page/);
  assert.deepEqual((await call("inbox", log, { ack: [notice.id] })).notices, []);
  assert.deepEqual((await call("inbox", log, { wait: "50ms" })).notices, []);
  assert.equal((await call("break", storage, { action: "verify", id: "pages" })).passed, false);
  replace(storage, "wal/src/lib.rs", "read()", "read(0)");
  await call("break", storage, { action: "close", id: "pages" });
});

test("decision, and pages of the links that a revision makes stale", async () => {
  const decision = (action, fields) => call("decision", log, { action, id: "frames", ...fields });
  const [file] = (await decision("new", { title: "Frames" })).files;
  write(log, file, "# Frames\n\nThey are small.\n");
  await decision("seal");
  write(log, "wal/src/linked.rs", repeated(95, (at) => `#[decision("frames")]\nfn f${at}() {}\n`));
  replace(log, file, "small", "large");
  await fails("decision", log, { action: "revise", id: "frames" }, /`why` or `editorial`/);
  await decision("revise", { why: "They grow", gradual: true });
  assert.match((await decision("enforce")).message, /95 links/);
  assert.ok((await decision("diff")).lines.includes("+ They are large."));
  assert.equal((await decision("show")).totals.sites, 95);

  const stale = { path: "wal/src/linked.rs", limit: 1000 };
  const seen = [];
  for (let offset = 0; offset !== undefined; ) {
    const page = await call("check", log, { ...stale, offset });
    seen.push(...page.findings.map((it) => it.id));
    offset = page.next_offset;
  }
  assert.deepEqual([seen.length, new Set(seen).size], [95, 95]);

  await decision("ack");
  assert.deepEqual((await call("check", log, stale)).findings, []);
  await decision("new", { id: "records", title: "Records" });
  await decision("supersede", { by: "records", why: "Frames are gone" });
  assert.equal((await decision("show")).why_superseded, "Frames are gone");
  assert.equal((await decision("list")).decisions[0].superseded_by, "records");
});

test("inbox waits for a notice, and hotspots gives a collision's brief", async () => {
  const [left, right] = ["left", "right"].map((name) => path.join(scratch, name));
  [left, right].forEach((worktree) => git(main, "worktree", "add", worktree));
  await call("freeze", left, { path: "pager/src/table.rs", why: "Too long" });
  replace(left, "pager/src/table.rs", "u32 = 7;", "u32 = 70;");
  replace(right, "pager/src/table.rs", "u32 = 7;", "u32 = 700;");
  await call("check", right);
  const waiting = call("inbox", right, { wait: "30s" });
  await call("freeze", left, { path: "pager/src/table.rs", thaw: true });
  assert.equal((await waiting).notices[0].rule, "frozen-file");
  const { lines } = await call("hotspots", main, { kind: "collisions", brief: ["left", "right"] });
  assert.match(lines.join("\n"), /C7[^]*700/);
  await fails("hotspots", main, { kind: "collisions", brief: ["left"] }, /two workers/);
  [left, right].forEach((worktree) => git(main, "worktree", "remove", "--force", worktree));
});

test("split gives a plan, and applies an edited one", async () => {
  const [worktree, file] = [path.join(scratch, "splitter"), "pager/src/table.rs"];
  git(main, "worktree", "add", worktree);
  assert.ok((await call("split", worktree, { path: file })).lines.includes("[parts]"));
  await fails("split", worktree, { path: file, plan: '[parts]\nlow = ["D0"]' }, /plan:2:/);
  const plan = '[parts]\nlow = ["C0", "C1"]';
  const { files } = await call("split", worktree, { path: file, plan, apply: true });
  assert.deepEqual(files, [file, "pager/src/table/low.rs"]);
  git(main, "worktree", "remove", "--force", worktree);
});

test("freeze and guide show in the brief", async () => {
  const file = "pager/src/table.rs";
  await call("freeze", main, { path: file, why: "Too long", splitter: "storage" });
  await call("guide", storage, { text: "The table is generated by hand" });
  assert.equal((await call("guide", log)).notes[0].worker, "storage");
  assert.match((await call("brief", log)).brief, /Too long[^]*generated by hand/);
  await call("freeze", storage, { path: file, thaw: true });
  assert.doesNotMatch((await call("brief", log)).brief, /Too long/);
});

test("land tries, lands and lists a branch", async () => {
  const notes = path.join(path.dirname(main), "notes");
  fs.appendFileSync(path.join(main, "keelson.toml"), "\n[land]\ngate = []\n");
  git(main, "add", "keelson.toml");
  git(main, "commit", "-m", "Land with no commands");
  git(main, "worktree", "add", "-b", "notes", notes);
  write(notes, "NOTES.md", "Notes\n");
  git(notes, "add", "NOTES.md");
  git(notes, "commit", "-m", "Notes");
  const state = async (action) => (await call("land", notes, { action })).landings[0].state;
  assert.deepEqual([await state("dry_run"), await state("land"), await state("list")], ["queued", "landed", "landed"]);
  assert.ok(fs.existsSync(path.join(main, "NOTES.md")));
  await fails("land", notes, { action: "cancel", branches: ["notes"] }, /not in the landing queue/);
});

test("plan, task and talk take a task from its plan to the base branch", async () => {
  const worker = path.join(scratch, "worker");
  git(main, "worktree", "add", worker);
  const text = "- Read a varint\n  Keep it short.\n  accept: test -e DONE.md\n- Later\n  after: Read a varint\n";
  assert.match((await call("plan", main, { action: "add", text })).text, /Added 2 tasks[^]*read_varint/);
  const taken = await call("task", worker, { action: "take", role: "worker" });
  assert.match(taken.text, /Keep it short/);
  assert.match((await call("brief", worker)).brief, /Read a varint/);
  assert.equal(await fails("plan", worker, { action: "add", text }, /task propose/), "not-allowed");

  const { id } = await call("talk", worker, { action: "ask", text: "Signed?", options: ["Yes", "No"] });
  await fails("talk", worker, { action: "answer", to: id, text: "No" }, /only a person/);
  assert.match((await call("talk", main, { action: "questions" })).text, /Signed/);
  await call("talk", main, { action: "answer", to: id, text: "No" });
  await call("talk", main, { action: "tell", to: "worker", text: "Go on" });
  assert.equal((await call("inbox", worker)).notices.length, 2);

  await call("task", worker, { action: "take", id: Number(taken.task.id) });
  await fails("task", worker, { action: "done" }, /test -e DONE.md/);
  write(worker, "DONE.md", "Done\n");
  git(worker, "add", "DONE.md");
  git(worker, "commit", "-m", "Done");
  assert.equal((await call("review", worker)).blocks, false);
  assert.equal((await call("task", worker, { action: "done" })).task.state, "landed");
  assert.match((await call("plan", main, { action: "ready" })).tasks.join("\n"), /Later/);
});

test("every tool was called", async () => {
  const { tools } = await client.listTools();
  assert.deepEqual([...called].sort(), tools.map((it) => it.name).sort());
});
