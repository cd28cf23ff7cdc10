// The MIDI console's plugin for Pi. `midi-console setup` writes this file, and replaces it.
// It carries calls to hook-relay and replies back. Every judgement is the relay's.

import { Relay } from "../install/relay.mjs";

/**
 * The parts of Pi that are used here.
 *
 * @typedef {object} Context
 * @property {string} cwd
 * @property {boolean} hasUI
 * @property {AbortSignal} [signal]
 * @property {{getSessionId: () => string}} sessionManager
 * @property {{confirm: (title: string, text: string, options: object) => Promise<boolean>}} ui
 * @property {() => void} abort
 *
 * @typedef {{role: string, content: {text?: string}[]}} Message
 * @typedef {{type: string, toolName: string, toolCallId: string, input: unknown}} ToolEvent
 * @typedef {ToolEvent & {prompt?: string, title?: string, message: Message}} Event
 *
 * @typedef {object} Pi
 * @property {(event: string, handler: (event: Event, context: Context) => unknown) => void} on
 * @property {(name: string, config: object) => void} registerMcpServer
 */

/** @type {{relay: ConstructorParameters<typeof Relay>[0], server: {command: string, args: string[]}}} */
const COMMANDS = JSON.parse("null");
/** Longer than our server ever waits for a key. */
const TOOL_TIMEOUT_SECS = 86_410;

/** @param {Pi} pi */
export default function (pi) {
  const relay = new Relay(COMMANDS.relay);
  let lastWords = "";

  pi.on("tool_call", async (event, context) => {
    const call = { ...payload(event, context), tool_name: event.toolName, tool_input: event.input };
    const reply = await relay.ask(call, context.signal);
    if (!reply || reply.decision === "allow") return undefined;
    if (reply.end_turn) context.abort();
    if (reply.decision === "ask" && context.hasUI && !context.signal?.aborted) {
      const text = `${reply.reason}\n\n${event.toolName} ${JSON.stringify(event.input)}`;
      const options = { signal: context.signal };
      if ((await context.ui.confirm("Run this call?", text, options)) === true) return undefined;
    }
    return { block: true, reason: reply.reason };
  });

  /** @type {Record<string, (event: Event) => object>} What each event adds to its payload. */
  const notices = {
    session_start: () => ({}),
    before_agent_start: ({ prompt }) => ({ prompt }),
    ui_prompt_start: ({ title }) => ({ notification_type: "permission_prompt", message: title }),
    ui_prompt_end: () => ({}),
    tool_execution_end: () => ({}),
    agent_settled: () => ({ last_assistant_message: lastWords }),
    session_shutdown: () => ({}),
  };
  for (const [type, more] of Object.entries(notices)) {
    pi.on(type, (event, context) => relay.tell({ ...payload(event, context), ...more(event) }));
  }
  pi.on("message_end", ({ message: { role, content } }) => {
    lastWords = role === "assistant" ? content.map(({ text }) => text ?? "").join("\n") : "";
  });

  const server = { ...COMMANDS.server, exposure: "direct", timeout: TOOL_TIMEOUT_SECS };
  pi.registerMcpServer?.("midi-console", server);
}

/**
 * @param {Event} event
 * @param {Context} context
 */
function payload({ type, toolCallId }, { cwd, sessionManager }) {
  const session_id = sessionManager.getSessionId();
  return { hook_event_name: type, session_id, cwd, tool_use_id: toolCallId };
}
