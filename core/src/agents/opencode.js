// Added by cycle. This OpenCode plugin runs the hook around each tool call, and adds cycle's MCP server.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";

/** @type {Record<string, string>} The shell command for each event. */
const COMMANDS = {};
const TIMEOUT_MS = 30_000;

/** @typedef {{ tool: string, sessionID: string, callID: string }} Call */
/** @typedef {{ output?: string, content?: object[] }} Result An MCP tool's result is a list of parts. */
/** @typedef {{ message?: string, masked?: Result }} Answer */

/**
 * Runs the hook. It throws the reason if the hook denies a call.
 * @param {string} event
 * @param {string} cwd
 * @param {object} fields
 * @returns {Promise<Answer>}
 */
async function hook(event, cwd, fields) {
  const options = { cwd, timeout: TIMEOUT_MS, windowsHide: true };
  // On Windows `sh` is seldom on PATH, and git runs an alias in its own.
  const child =
    process.platform === "win32"
      ? spawn("git", ["-c", `alias.cycle-hook=!${COMMANDS[event]}`, "cycle-hook"], options)
      : spawn("sh", ["-c", COMMANDS[event]], options);
  const exited = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  // Without cycle, the command exits before it has read its input.
  child.stdin.on("error", () => {}).end(JSON.stringify({ hook_event_name: event, cwd, ...fields }));
  const [status, output, reason] = await Promise.all([exited, text(child.stdout), text(child.stderr)]);
  if (status === 2 && event === "PreToolUse") throw new Error(reason.trim());
  if (status !== 0 || !output) return {};
  const { hookSpecificOutput: specific, systemMessage } = JSON.parse(output);
  return { message: specific?.additionalContext ?? systemMessage, masked: specific?.updatedToolOutput };
}

/** @type {(call: Call, args: unknown) => object} */
const described = (call, args) => ({
  session_id: call.sessionID,
  tool_use_id: call.callID,
  tool_name: call.tool,
  tool_input: args,
});

/** @param {{ directory: string }} project */
export const Cycle = async ({ directory }) => {
  /** @type {Map<string, Promise<Answer>>} What each session was told when it began. */
  const contexts = new Map();
  return {
    /** @param {{ mcp?: Record<string, object> }} config */
    config: async (config) => {
      config.mcp = { cycle: { type: "local", command: ["cycle", "mcp"] }, ...config.mcp };
    },
    /** @type {(call: Call, input: { args: unknown }) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      await hook("PreToolUse", directory, described(call, args));
    },
    /** @type {(call: Call & { args: unknown }, result?: Result) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      const fields = { ...described(call, call.args), tool_response: result };
      const { message, masked } = await hook("PostToolUse", directory, fields);
      if (!result) return;
      Object.assign(result, masked);
      if (!message) return;
      if (result.content) result.content.push({ type: "text", text: message });
      else result.output = `${result.output}\n\n${message}`;
    },
    /** @type {(input: { sessionID?: string }, prompt: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!contexts.has(sessionID)) contexts.set(sessionID, hook("SessionStart", directory, { session_id: sessionID }));
      const context = await contexts.get(sessionID);
      if (context?.message) system.push(context.message);
    },
    /** @param {{ event: { type: string, properties: { sessionID?: string } } }} input */
    event: async ({ event }) => {
      if (event.type === "session.idle") await hook("Stop", directory, { session_id: event.properties.sessionID });
    },
  };
};
