// Draws rows in the side bar, and the inbox's size and the task in the status bar.

import { basename } from "node:path";
import * as vscode from "vscode";

import { count, decisionRows, inboxRows, ownTask, type Row, workerRows } from "./rows.ts";
import type { Swarm } from "./swarm.ts";

export class Views implements vscode.Disposable {
  readonly #swarms: () => Swarm[];
  readonly #inbox: Tree;
  readonly #workers: Tree;
  readonly #decisions: Tree;
  readonly #status = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);

  constructor(swarms: () => Swarm[]) {
    this.#swarms = swarms;
    this.#inbox = new Tree("keelson.inbox", swarms, inboxRows);
    this.#workers = new Tree("keelson.workers", swarms, workerRows);
    this.#decisions = new Tree("keelson.decisions", swarms, decisionRows);
    this.#status.name = "Keelson";
    this.#status.command = "keelson.inbox.focus";
  }

  redraw(): void {
    const swarms = this.#swarms();
    const unread = swarms.flatMap((it) => (it.notices instanceof Error ? [] : it.notices)).length;
    const fault = swarms.find((it) => it.interruption)?.interruption;
    const task = swarms.map(ownTask).find(Boolean);
    const held = task ? `, task ${task.id}: ${task.title}` : "";
    const summary = `Keelson: ${fault?.message ?? count(unread, "notice") + held}`;
    const text = `$(inbox) ${unread}${task ? ` $(checklist) Task ${task.id}` : ""}`;

    void vscode.commands.executeCommand("setContext", "keelson.hasWorktree", swarms.length > 0);
    this.#inbox.view.badge = { value: unread, tooltip: count(unread, "notice") };
    this.#status.text = fault ? "$(debug-disconnect) Keelson" : text;
    this.#status.tooltip = summary;
    this.#status.accessibilityInformation = { label: summary };
    this.#status[swarms.length > 0 ? "show" : "hide"]();
    for (const tree of [this.#inbox, this.#workers, this.#decisions]) tree.redraw();
  }

  /** The editor gathers a burst of these, and asks for nothing while the view is hidden. */
  redrawDecisions(): void {
    this.#decisions.redraw();
  }

  dispose(): void {
    vscode.Disposable.from(this.#inbox, this.#workers, this.#decisions, this.#status).dispose();
  }
}

class Tree implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.#changed.event;
  readonly view: vscode.TreeView<Row>;
  readonly #roots: () => Row[] | Promise<Row[]>;

  constructor(id: string, swarms: () => Swarm[], rowsOf: (swarm: Swarm) => Row[] | Promise<Row[]>) {
    this.#roots = () => {
      const worktrees = swarms().map((swarm) => ({
        key: swarm.root,
        label: basename(swarm.root),
        icon: "root-folder",
        children: () => rowsOf(swarm),
        startsOpen: true,
      }));
      const [only, ...others] = worktrees;
      return only && others.length === 0 ? only.children() : worktrees;
    };
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this });
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    const rows = await (parent ? (parent.children?.() ?? []) : this.#roots());
    // The editor wants keys that are unique in the whole tree.
    const keys = new Set<string>();
    return rows.map((row) => {
      let key = `${parent?.key ?? ""}\n${row.key}`;
      while (keys.has(key)) key += "'";
      keys.add(key);
      return { ...row, key };
    });
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const command = row.place ? "keelson.open" : row.command;
    const state = row.startsOpen ? Expanded : Collapsed;
    const item = new vscode.TreeItem(row.label, row.children ? state : None);
    item.id = row.key;
    item.description = row.description;
    item.tooltip = row.tooltip ?? [row.label, row.description].filter(Boolean).join("\n");
    item.iconPath = new vscode.ThemeIcon(row.icon);
    if (row.acknowledge) item.contextValue = "notice";
    if (command) item.command = { command, title: row.label, arguments: [row.place] };
    return item;
  }

  redraw(): void {
    this.#changed.fire();
  }

  dispose(): void {
    this.view.dispose();
    this.#changed.dispose();
  }
}
