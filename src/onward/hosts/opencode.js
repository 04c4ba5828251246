// Written by `onward setup`. Passes OpenCode's events to `onward hook`, and does nothing without Onward.
import { execFile } from "node:child_process";

export const Onward = async ({ directory }) => {
  const briefs = new Map();
  const notes = new Map();

  const hook = (event, session, fields = {}) =>
    new Promise((resolve) => {
      const child = execFile("onward", ["hook", "opencode", "ORIGIN"], { timeout: 30000 }, (error, output) =>
        resolve(error || !output.trim() ? "" : JSON.parse(output).additionalContext),
      );
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory, ...fields }));
    }).catch(() => "");

  const start = (session, source) => {
    notes.set(session, []);
    briefs.set(session, hook("SessionStart", session, { source }));
  };

  return {
    event: async ({ event }) => {
      const session = event.properties?.sessionID;
      if (event.type === "session.compacted") start(session, "compact");
      if (event.type === "session.idle") await hook("SessionEnd", session);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!briefs.has(sessionID)) start(sessionID, "startup");
      await briefs.get(sessionID);
      const prompt = parts.map((part) => part.text ?? "").join("\n");
      notes.get(sessionID).push(await hook("UserPromptSubmit", sessionID, { prompt }));
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const found = await hook("PostToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (found) result.output += `\n\n${found}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await hook("PreCompact", sessionID);
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...[await briefs.get(sessionID), ...(notes.get(sessionID) ?? [])].filter(Boolean));
    },
  };
};
