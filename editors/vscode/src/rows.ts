// What the three views say, as plain data.

import { join } from "node:path";

import type { Board, Decision, Location, Notice, Worker } from "./protocol.ts";
import { asError, type Swarm } from "./swarm.ts";

export interface Row {
  /** Tells it from its siblings, so that it stays open or closed as they change. */
  key: string;
  label: string;
  description?: string;
  tooltip?: string;
  /** The name of a codicon. */
  icon: string;
  /** What a click opens or runs. */
  place?: Place;
  command?: string;
  acknowledge?: () => Promise<unknown>;
  children?: () => Row[] | Promise<Row[]>;
  startsOpen?: boolean;
}

/** Counted as in `Location`. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

export function inboxRows(swarm: Swarm): Row[] {
  const { notices, interruption } = swarm;
  if (interruption) return [faultRow(interruption)];
  return notices instanceof Error ? [faultRow(notices)] : notices.map((it) => noticeRow(swarm, it));
}

export function workerRows({ board, interruption, realRoot }: Swarm): Row[] {
  if (interruption) return [faultRow(interruption)];
  if (!board) return [];
  const problems = board.problems.map((problem) => faultRow(new Error(problem)));
  const rank = (it: Worker) => (it.path === realRoot ? 0 : it.idle ? 2 : 1);
  const workers = board.workers.toSorted(
    (a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name),
  );
  return [...problems, ...workers.map((it) => workerRow(board, it, it.path === realRoot))];
}

export function ownTask({ board, realRoot }: Swarm): Worker["task"] {
  return board?.workers.find((it) => it.path === realRoot && it.task)?.task;
}

export async function decisionRows(swarm: Swarm): Promise<Row[]> {
  if (swarm.interruption) return [faultRow(swarm.interruption)];
  try {
    const { decisions } = await swarm.ask("decision/list", {});
    return decisions.map((it) => decisionRow(swarm, it));
  } catch (error) {
    return [faultRow(asError(error))];
  }
}

/** Nothing for a place in a branch that has no worktree here. */
export function placeOf(swarm: Swarm, { path, line, column, worker }: Location): Place | undefined {
  const root = worker ? swarm.board?.workers.find((it) => it.name === worker)?.path : swarm.root;
  return root ? { file: join(root, path), line, column } : undefined;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function noticeRow(swarm: Swarm, { id, rule, from, message, locations }: Notice): Row {
  const [first] = locations;
  return {
    key: id,
    label: `${rule} from ${from}`,
    description: message.split("\n", 1)[0],
    tooltip: message,
    icon: "mail",
    place: first && placeOf(swarm, first),
    acknowledge: () => swarm.ask("inbox", { ack: [id] }),
    children: first && (() => locations.map((it) => locationRow(swarm, it, it.label))),
  };
}

function locationRow(swarm: Swarm, location: Location, note?: string): Row {
  const { path, line, column, symbol, worker } = location;
  return {
    key: [path, line, column, worker].join(":"),
    label: `${path}:${line}`,
    description: phrases(symbol, note, worker && `in ${worker}`),
    icon: "go-to-file",
    place: placeOf(swarm, location),
  };
}

function workerRow(board: Board, worker: Worker, isHere: boolean): Row {
  const { name, path, changed_files, notices, idle, task } = worker;
  const detail = (icon: string, label: string, description?: string): Row => {
    return { key: label, label, description, icon };
  };
  const details = [
    ...(task ? [detail("checklist", `task ${task.id}`, task.title)] : []),
    ...board.claims
      .filter((it) => it.worker === name)
      .map((it) => detail("bookmark", `claims ${it.pattern}`)),
    ...board.freezes
      .filter((it) => it.splitter === name)
      .map((it) => detail("lock", `splits ${it.path}`, it.why)),
    ...board.breaks
      .filter((it) => it.author === name)
      .map((it) => detail("zap", `declared ${it.id}`, it.why)),
    ...board.waits
      .filter((it) => it.worker === name && it.on !== name)
      .map((it) => detail("watch", `waits for ${it.on}`, it.reason)),
  ];
  return {
    key: name,
    label: name,
    description: phrases(
      isHere && "here",
      idle && "idle",
      task ? `task ${task.id}` : false,
      changed_files > 0 && count(changed_files, "changed file"),
      notices > 0 && count(notices, "notice"),
    ),
    tooltip: path ?? undefined,
    icon: idle ? "circle-outline" : "circle-filled",
    children: details.length > 0 ? () => details : undefined,
  };
}

function decisionRow(swarm: Swarm, decision: Decision): Row {
  const { id, path, title, status, superseded_by, rev, sealed, links, unreadable } = decision;
  const sites = async () => {
    // One id can stand in several folders.
    const reply = await swarm.ask("decision/show", { id: path });
    const lag = (linked: number) => (linked === rev ? undefined : `links revision ${linked}`);
    return reply.sites.map((it) => locationRow(swarm, it, lag(it.rev)));
  };
  const isRetired = ["superseded", "rejected", "deprecated"].includes(status);
  return {
    key: path,
    label: title ?? id,
    description:
      unreadable ??
      phrases(
        superseded_by ? `superseded by ${superseded_by}` : status !== "none" && status,
        sealed ? `revision ${rev}` : "unsealed",
        count(links, "link"),
      ),
    tooltip: path,
    icon: unreadable ? "warning" : isRetired ? "archive" : "law",
    place: placeOf(swarm, { path, line: 1, column: 1 }),
    children: links > 0 ? sites : undefined,
  };
}

function faultRow({ message }: Error): Row {
  const tooltip = `${message}\nClick to reconnect.`;
  return { key: message, label: message, tooltip, icon: "warning", command: "keelson.restart" };
}

function phrases(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(", ");
}
