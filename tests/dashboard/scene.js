// A scratch repository with scripted agents, its dashboard, and a browser.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const binary = path.resolve(process.env.KEELSON ?? path.join(import.meta.dirname, "../../target/debug/keelson"));
// Only a hang takes this long.
const DEADLINE_MS = Number(process.env.DEADLINE_MS ?? 60_000);
const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

export class Scene {
  scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "keelson-")));
  root = path.join(this.scratch, "storage");
  children = [];

  // `script` is every role's agent, and has its prompt in `$prompt`.
  constructor(files, script, settings = "") {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(KEELSON|GIT)_/.test(name));
    const toolchain = { CARGO_HOME: path.join(os.homedir(), ".cargo"), RUSTUP_HOME: path.join(os.homedir(), ".rustup") };
    this.env = { ...toolchain, ...Object.fromEntries(inherited), HOME: this.scratch, TMPDIR: this.scratch };
    this.write("../.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n");
    this.write("../agent.sh", `prompt=$(cat)\n${script}`);
    const agent = `[agents.script]\nclient = "command"\ncommand = ["sh", "${this.scratch}/agent.sh"]`;
    this.write("keelson.toml", `${agent}\n[land]\ngate = []\n${settings}\n`);
    for (const [name, text] of Object.entries(files)) this.write(name, text);
    this.git("init", "--quiet", "--initial-branch=main");
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message=Start");
  }

  write(name, text) {
    fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
    fs.writeFileSync(path.join(this.root, name), text);
  }

  git(...words) {
    return execFileSync("git", words, { cwd: this.root, env: this.env, encoding: "utf8" }).trim();
  }

  keelson(...words) {
    const options = { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: Infinity, stdio: "pipe" };
    return JSON.parse(execFileSync(binary, ["--format=json", ...words], options));
  }

  start(...words) {
    const child = spawn(binary, words, { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    this.children.push(child);
    return child;
  }

  async serve(...options) {
    this.dashboard = this.start("dashboard", ...options);
    const [line] = await once(createInterface(this.dashboard.stdout), "line");
    this.address = new URL(line);
  }

  async browse(options = {}) {
    const folders = process.env.PATH.split(path.delimiter);
    const executablePath = process.env.CHROMIUM ?? folders.map((it) => path.join(it, "chromium")).find(fs.existsSync);
    this.browser ??= await chromium.launch({ executablePath, args: FLAGS });
    const page = await this.browser.newPage(options);
    page.setDefaultTimeout(DEADLINE_MS);
    return page;
  }

  url(screen) {
    const url = new URL(screen, this.address);
    url.searchParams.set("token", this.address.searchParams.get("token"));
    return url.href;
  }

  // Returns the dashboard's state once `holds` is true of it. It looks again each time that the ledger changes.
  async until(holds) {
    const json = async (screen) => (await fetch(this.url(screen))).json();
    for (let after = "", deadline = Date.now() + DEADLINE_MS; ; ) {
      after = (await json(`/api/changes?after=${after}`)).version;
      const state = await json("/api/state");
      if (holds(state)) return state;
      if (Date.now() > deadline) throw new Error(`never: ${holds} in ${JSON.stringify(state.tasks)}`);
    }
  }

  async end(child) {
    if (child.exitCode === null && child.signalCode === null) await Promise.all([once(child, "exit"), child.kill("SIGINT")]);
  }

  async close() {
    await this.browser?.close();
    for (const child of this.children) await this.end(child);
    this.keelson("stop");
    fs.rmSync(this.scratch, { recursive: true, force: true });
  }
}
