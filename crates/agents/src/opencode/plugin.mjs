// The MIDI console's plugin for opencode. `midi-console setup` writes this file, and replaces it.
// It carries calls to hook-relay and replies back. Every judgement is the relay's.

import { OpenCalls, Relay } from "../install/relay.mjs";

/**
 * The parts of opencode that are used here.
 *
 * @typedef {{tool: string, sessionID: string, callID: string}} ToolUse
 * @typedef {ToolUse & {args: unknown, cancel: AbortController}} Call
 * @typedef {{id: string, sessionID: string, tool?: {callID: string}}} Prompt
 * @typedef {Prompt & {requestID: string, info?: {id: string, parentID?: string}}} Properties
 *
 * @typedef {object} Client
 * @property {{abort: (request: object) => Promise<unknown>}} session
 * @property {(request: object) => Promise<unknown>} postSessionIdPermissionsPermissionId
 */

/** @type {{relay: ConstructorParameters<typeof Relay>[0], server: {command: string, args: string[]}}} */
const COMMANDS = JSON.parse("null");
/** Longer than our server ever waits for a key. */
const TOOL_TIMEOUT_MS = 86_410_000;

/** @param {{client: Client, directory: string}} context */
export const MidiConsole = async ({ client, directory }) => {
  const relay = new Relay(COMMANDS.relay);
  /** @type {OpenCalls<Call>} */
  const calls = new OpenCalls();
  /** @type {Map<string, Call | undefined>} The prompts that the keys have not answered. */
  const prompts = new Map();
  /** @type {Map<string, string>} A subagent has a session of its own, under the person's. */
  const roots = new Map();
  /** @type {Map<string, string>} The last words in each of the person's sessions. */
  const lastWords = new Map();

  /** @type {(event: string, session: string, call?: Call) => object} */
  const payload = (event, session, call) => ({
    hook_event_name: event,
    session_id: roots.get(session) ?? session,
    agent_id: roots.has(session) ? session : undefined,
    cwd: directory,
    tool_name: call?.tool,
    tool_input: call?.args,
    tool_use_id: call?.callID,
  });
  /** @type {(session: string, id?: string) => Call | undefined} */
  const find = (session, id) =>
    calls.only(({ sessionID, callID }) => sessionID === session && callID === id);

  /** @type {(session: string, message: string) => Promise<void>} */
  const leaveToTerminal = (session, message) =>
    relay.tell({
      ...payload("question.asked", session),
      notification_type: "permission_prompt",
      message,
    });

  /** @param {Prompt} prompt Its dialog is open meanwhile, and the first answer wins. */
  async function answer({ id, sessionID, tool }) {
    const call = find(sessionID, tool?.callID);
    prompts.set(id, call);
    if (!call) return leaveToTerminal(sessionID, "It asks for a permission");
    const reply = await relay.ask(payload("permission.asked", sessionID, call), call.cancel.signal);
    if (!reply || reply.decision === "ask" || !prompts.delete(id)) return;
    await client.postSessionIdPermissionsPermissionId({
      path: { id: sessionID, permissionID: id },
      body: { response: reply.decision === "allow" ? "once" : "reject" },
    });
  }

  /** @param {string} session */
  function endTurn(session) {
    for (const call of [...calls].filter(({ sessionID }) => sessionID === session)) {
      call.cancel.abort();
      calls.delete(call);
    }
    const last_assistant_message = lastWords.get(session);
    if (!roots.has(session)) {
      relay.tell({ ...payload("session.idle", session), last_assistant_message });
    }
  }

  return {
    /** @param {{mcp?: Record<string, object>}} config */
    async config(config) {
      const command = [COMMANDS.server.command, ...COMMANDS.server.args];
      const ours = { type: "local", command, timeout: TOOL_TIMEOUT_MS };
      config.mcp = { ...config.mcp, "midi-console": ours };
    },

    /** @type {(use: ToolUse, output: {args: unknown}) => Promise<void>} */
    "tool.execute.before": async (use, { args }) => {
      const call = { ...use, args, cancel: new AbortController() };
      calls.add(call);
      const asked = payload("tool.execute.before", use.sessionID, call);
      const reply = await relay.ask(asked, call.cancel.signal);
      if (!reply || reply.decision === "allow") return;
      calls.delete(call);
      // The turn cannot end until this call has, so nothing waits for that.
      if (reply.end_turn) client.session.abort({ path: { id: use.sessionID } }).catch(() => {});
      throw new Error(reply.reason);
    },

    /** @param {ToolUse} use */
    "tool.execute.after": async ({ sessionID, callID }) => {
      const call = find(sessionID, callID);
      if (call) calls.delete(call);
      await relay.tell({ ...payload("tool.execute.after", sessionID), tool_use_id: callID });
    },

    /** @type {(input: {sessionID?: string}, output: {env: Record<string, string>}) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = roots.get(sessionID) ?? sessionID;
    },

    /** @type {(input: {sessionID: string}, output: {parts: {text?: string}[]}) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      if (roots.has(sessionID)) return;
      lastWords.set(sessionID, "");
      relay.tell({ ...payload("chat.message", sessionID), prompt: parts[0]?.text });
    },

    /** @type {(input: {sessionID: string}, output: {text: string}) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (!roots.has(sessionID)) lastWords.set(sessionID, text);
    },

    /** @param {{event: {type: string, properties: Properties}}} news */
    async event({ event: { type, properties } }) {
      const { sessionID, requestID, info } = properties;
      if (type === "permission.asked") {
        answer(properties).catch(() => {});
      } else if (type === "permission.replied" && prompts.has(requestID)) {
        relay.tell(payload(type, sessionID, prompts.get(requestID)));
        prompts.delete(requestID);
      } else if (type === "question.asked") {
        leaveToTerminal(sessionID, "It has a question");
      } else if (type === "session.idle") {
        endTurn(sessionID);
      } else if (type === "session.created" && info?.parentID) {
        roots.set(info.id, roots.get(info.parentID) ?? info.parentID);
      } else if (["session.created", "session.deleted"].includes(type) && info && !info.parentID) {
        relay.tell(payload(type, info.id));
      }
    },

    async dispose() {
      for (const session of lastWords.keys()) await relay.tell(payload("session.deleted", session));
    },
  };
};
