// Written by `keelson setup opencode`. It passes OpenCode's events to `keelson hook opencode`.
// Version 1 calls `server`, and version 2 `setup`.
import { execFile } from "node:child_process";

import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Plugin } from "@opencode/plugin";

interface ToolCall {
  sessionID: string;
  tool: string;
  input: unknown;
}

interface Reply {
  hookSpecificOutput: { additionalContext?: string; permissionDecisionReason?: string };
}

const TIMEOUT_MS = 30_000;

/** The tools that can change files, with the names that the hook knows them by. */
const TOOLS = new Map([
  ["apply_patch", "apply_patch"],
  ["bash", "Bash"],
  ["edit", "Edit"],
  ["patch", "apply_patch"],
  ["shell", "Bash"],
  ["write", "Write"],
]);

class Keelson {
  private readonly briefs = new Map<string, Promise<string | undefined>>();

  constructor(private readonly directory: string) {}

  /** It is part of the system prompt, so it outlasts a compaction. */
  brief(session: string): Promise<string | undefined> {
    const brief = this.briefs.get(session) ?? this.ask("SessionStart", session, { source: "compact" });
    this.briefs.set(session, brief);
    return brief;
  }

  async guard(call: ToolCall): Promise<void> {
    const refusal = await this.askAbout("PreToolUse", call);
    if (refusal) throw new Error(refusal);
  }

  news(call: ToolCall): Promise<string | undefined> {
    return this.askAbout("PostToolUse", call);
  }

  private async askAbout(event: string, { sessionID, tool, input }: ToolCall): Promise<string | undefined> {
    const tool_name = TOOLS.get(tool);
    const { filePath, path, patchText } = (input ?? {}) as Record<string, unknown>;
    const tool_input = { file_path: filePath ?? path, command: patchText };
    return tool_name && this.ask(event, sessionID, { tool_name, tool_input });
  }

  /** Where Keelson is missing or fails, it says nothing. */
  private ask(hook_event_name: string, session_id: string, details: object): Promise<string | undefined> {
    const cwd = this.directory;
    return new Promise((resolve) => {
      const child = execFile("keelson", ["hook", "opencode"], { cwd, timeout: TIMEOUT_MS }, (error, printed) => {
        const reply = error || !printed ? undefined : (JSON.parse(printed) as Reply).hookSpecificOutput;
        resolve(reply?.additionalContext ?? reply?.permissionDecisionReason);
      });
      child.stdin?.on("error", () => undefined).end(JSON.stringify({ cwd, session_id, hook_event_name, ...details }));
    });
  }
}

function server({ directory }: PluginInput): Promise<Hooks> {
  const keelson = new Keelson(directory);
  return Promise.resolve<Hooks>({
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessionID && (await keelson.brief(sessionID));
      if (text) system.push(text);
    },
    "tool.execute.before": (call, output) => keelson.guard({ ...call, input: output.args }),
    async "tool.execute.after"(call, result) {
      const text = await keelson.news({ ...call, input: call.args });
      if (text) result.output += `\n\n${text}`;
    },
  });
}

async function setup(context: Plugin.Context): Promise<void> {
  const keelson = new Keelson(context.location.directory);
  await context.session.hook("context", async ({ sessionID, system }) => {
    const text = await keelson.brief(sessionID);
    if (text) system.push({ type: "text", text });
  });
  await context.tool.hook("execute.before", (call) => keelson.guard(call));
  await context.tool.hook("execute.after", async (call) => {
    if (call.status !== "completed") return;
    const text = await keelson.news(call);
    if (!text) return;
    const { content = [] } = call.result;
    const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
    call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });
}

export default { id: "keelson", server, setup };
