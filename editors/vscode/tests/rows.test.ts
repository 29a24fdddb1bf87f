// What the views say in cases that editor.test.ts does not stage.

import assert from "node:assert/strict";
import { test } from "node:test";

import type { Ask, Board, Decision, Worker } from "../src/protocol.ts";
import { decisionRows, inboxRows, ownTask, placeOf, type Row, workerRows } from "../src/rows.ts";
import { Swarm } from "../src/swarm.ts";

const EMPTY: Board = {
  version: "1",
  workers: [],
  claims: [],
  freezes: [],
  breaks: [],
  waits: [],
  problems: [],
};

function worker(name: string, fields: Partial<Worker> = {}): Worker {
  return { name, path: `/${name}`, changed_files: 0, notices: 0, idle: false, ...fields };
}

/** Its server gives these replies in turn, and then ends. */
function swarmHearing(...replies: (object | Error)[]) {
  const asked: unknown[] = [];
  const ask = (name: string, params: object) => {
    asked.push([name, params]);
    const reply = replies.shift() ?? new Error("the server ended");
    return reply instanceof Error ? Promise.reject(reply) : Promise.resolve(reply);
  };
  const inboxes: string[][] = [];
  const swarm: Swarm = new Swarm("/here", "/b", ask as Ask, () =>
    inboxes.push(texts(inboxRows(swarm))),
  );
  return { swarm, asked, inboxes };
}

function texts(rows: Row[] = []): string[] {
  return rows.map((it) => [it.label, it.description].filter(Boolean).join(" | "));
}

await test("the board is followed from version to version, and not after a failure", async () => {
  const notice = { id: "1", rule: "collision", from: "wal", message: "a\nb", locations: [] };
  const { swarm, asked, inboxes } = swarmHearing(
    ...[EMPTY, new Error("the ledger is damaged")],
    ...[{ ...EMPTY, version: "2" }, { notices: [notice] }],
  );
  await Promise.all([swarm.follow(), swarm.follow()]);
  assert.deepEqual(inboxes, [
    ["the ledger is damaged"],
    ["collision from wal | a"],
    ["the server ended"],
  ]);
  assert.deepEqual(asked, [
    ["overview", { after: undefined }],
    ["inbox", {}],
    ["overview", { after: "1" }],
    ["inbox", {}],
    ["overview", { after: "2" }],
  ]);
});

await test("problems come first, idle workers last, and each has what it holds", async () => {
  const { swarm } = swarmHearing();
  swarm.board = {
    ...EMPTY,
    problems: ["a folder cannot be watched"],
    workers: [worker("a", { idle: true }), worker("b", { changed_files: 2, notices: 1 })],
    claims: [{ worker: "a", pattern: "pager" }],
    freezes: [{ splitter: "b", path: "big.rs", why: "Too long" }],
    breaks: [{ author: "b", id: "ids", why: "Wider" }],
    waits: [
      { worker: "b", on: "a", reason: "to migrate" },
      { worker: "b", on: "b", reason: "to act on a notice" },
    ],
  };
  const rows = workerRows(swarm);
  assert.deepEqual(texts(rows), [
    "a folder cannot be watched",
    "b | here, 2 changed files, 1 notice",
    "a | idle",
  ]);
  assert.deepEqual(texts(await rows[1]?.children?.()), [
    "splits big.rs | Too long",
    "declared ids | Wider",
    "waits for a | to migrate",
  ]);
});

await test("a place is in its worker's worktree, if that has one", () => {
  const { swarm } = swarmHearing();
  swarm.board = { ...EMPTY, workers: [worker("wal"), worker("far", { path: null })] };
  const file = (worker?: string) =>
    placeOf(swarm, { path: "a.rs", line: 1, column: 1, worker })?.file;
  assert.deepEqual([file(), file("wal"), file("far")], ["/here/a.rs", "/wal/a.rs", undefined]);
});

await test("a decision shows its standing, and which links lag", async () => {
  const decision = (id: string, fields: Partial<Decision>): Decision => {
    const standing = { status: "none", superseded_by: null, rev: 2, sealed: true, links: 0 };
    return { id, path: `${id}.md`, title: null, ...standing, ...fields };
  };
  const decisions = [
    decision("new", { title: "Pages", status: "accepted", links: 2 }),
    decision("old", { status: "superseded", superseded_by: "new", sealed: false }),
    decision("odd", { unreadable: "it is not UTF-8" }),
  ];
  const sites = [1, 2].map((rev) => ({ path: "a.rs", line: rev, column: 1, rev }));
  const rows = await decisionRows(swarmHearing({ decisions }, { sites }).swarm);
  assert.deepEqual(texts(rows), [
    "Pages | accepted, revision 2, 2 links",
    "old | superseded by new, unsealed, 0 links",
    "odd | it is not UTF-8",
  ]);
  assert.deepEqual(texts(await rows[0]?.children?.()), ["a.rs:1 | links revision 1", "a.rs:2"]);
});

await test("a worker's task is in its row, and this worktree's is found", async () => {
  const task = { id: "3", title: "Cache pages" };
  const workers = [worker("b", { task }), worker("c", { task: { id: "4", title: "Other" } })];
  const { swarm } = swarmHearing({ ...EMPTY, workers }, { notices: [] });
  await swarm.follow();
  swarm.interruption = undefined;
  const [here] = workerRows(swarm);
  assert.deepEqual(texts(here && [here]), ["b | here, task 3"]);
  assert.deepEqual(texts(await here?.children?.()), ["task 3 | Cache pages"]);
  assert.deepEqual(ownTask(swarm), task);
});
