// The MIDI console's plugin for DSH. `midi-console setup` writes this file, and replaces it.
// It carries calls to hook-relay and replies back. Every judgement is the relay's.

import { OpenCalls, Relay } from "../install/relay.mjs";

/**
 * The parts of DSH that are used here.
 *
 * @typedef {object} Agent
 * @property {{header: {id: string, cwd?: string}}} session
 * @property {(cause: {kind: "hook", reason: string}) => void} cancel
 *
 * @typedef {{name: string, arguments: unknown, callId: string, agent?: Agent, signal: AbortSignal}} Call
 * @typedef {{toolName: string, callId?: string, agent: Agent, signal?: AbortSignal}} Prompt
 * @typedef {{kind: "allow"} | {kind: "ask" | "deny", reason?: string}} Verdict
 * @typedef {"allowed-once" | "rejected" | "cancelled" | "unavailable"} Outcome
 *
 * @typedef {{
 *   "agent/session-start": (event: {agent: Agent}) => void,
 *   "agent/status": (event: {agent: Agent, status: string}) => void,
 *   "agent/disposed": (event: {agent: Agent}) => void,
 *   "tools/pre-execute": (call: Call, next: () => Promise<Verdict>) => Promise<Verdict>,
 *   "approval/request": (prompt: Prompt, next: () => Promise<Outcome>) => Promise<Outcome>,
 *   "tools/result": (call: Call) => void,
 * }} Events
 *
 * @typedef {{on<E extends keyof Events>(event: E, listener: Events[E], options?: {prepend: boolean}): void}} Context
 */

export const name = "midi-console";

/**
 * @param {Context} context
 * @param {ConstructorParameters<typeof Relay>[0]} config
 */
export function apply(context, config) {
  const relay = new Relay(config);
  /** @type {OpenCalls<Call>} */
  const calls = new OpenCalls();

  /** @type {(event: string, call: Call, signal?: AbortSignal) => ReturnType<Relay["ask"]>} */
  const ask = async (event, call, signal) => {
    const tool = { tool_name: call.name, tool_input: call.arguments };
    const reply = await relay.ask({ ...envelope(event, call.agent, call.callId), ...tool }, signal);
    if (reply?.end_turn) call.agent?.cancel({ kind: "hook", reason: reply.reason });
    return reply;
  };
  /** @type {(event: string, agent: Agent, callId?: string) => void} */
  const tell = (event, agent, callId) => void relay.tell(envelope(event, agent, callId));

  context.on(
    "tools/pre-execute",
    async (call, next) => {
      calls.add(call);
      const theirs = await next();
      if (theirs.kind === "deny") return theirs;
      const reply = await ask("tools/pre-execute", call, call.signal);
      // A yes here lifts only our own gate. Another plugin's question is still put.
      if (!reply || reply.decision === "allow") return theirs;
      return { kind: reply.decision, reason: reply.reason };
    },
    { prepend: true },
  );

  context.on(
    "approval/request",
    async (prompt, next) => {
      const session = prompt.agent.session.header.id;
      const call = calls.only(
        ({ agent, callId }) => agent?.session.header.id === session && callId === prompt.callId,
      );
      if (call?.name !== prompt.toolName) return next();
      const reply = await ask("approval/request", call, prompt.signal);
      if (prompt.signal?.aborted) return "cancelled";
      if (reply?.decision === "allow") return "allowed-once";
      return reply?.decision === "deny" ? "rejected" : next();
    },
    { prepend: true },
  );

  context.on("tools/result", (call) => {
    calls.delete(call);
    if (call.agent) tell("tools/result", call.agent, call.callId);
  });
  context.on("agent/session-start", ({ agent }) => tell("agent/session-start", agent));
  context.on("agent/disposed", ({ agent }) => tell("agent/disposed", agent));
  context.on("agent/status", ({ agent, status }) => {
    if (status === "idle") tell("agent/idle", agent);
  });
}

/**
 * @param {string} event
 * @param {Agent | undefined} agent
 * @param {string | undefined} callId
 */
function envelope(event, agent, callId) {
  const session = agent?.session.header;
  const cwd = session?.cwd ?? process.cwd();
  return { hook_event_name: event, session_id: session?.id, cwd, tool_use_id: callId };
}
