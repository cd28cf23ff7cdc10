// The MIDI console's plugin for DSH. `midi-console setup` writes this file, and replaces it.
// It carries calls to hook-relay and replies back. Every judgement is the relay's.

import { execFile } from "node:child_process";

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

/** @typedef {{command: string, args: string[], timeoutMs: number}} Config */
/** @typedef {{decision: "allow" | "deny" | "ask", reason?: string, end_turn?: boolean}} Reply */

export const name = "midi-console";

const MAX_OPEN_CALLS = 256;
const NOTICE_TIMEOUT_MS = 15_000;

/**
 * @param {Context} context
 * @param {Config} config
 */
export function apply(context, config) {
  const relay = new Relay(config);
  const calls = new OpenCalls();

  context.on(
    "tools/pre-execute",
    async (call, next) => {
      calls.add(call);
      const theirs = await next();
      if (theirs.kind === "deny") return theirs;
      const reply = await relay.ask("tools/pre-execute", call, call.signal);
      // A yes here lifts only our own gate. Another plugin's question is still put.
      if (!reply || reply.decision === "allow") return theirs;
      return { kind: reply.decision, reason: reply.reason };
    },
    { prepend: true },
  );

  context.on(
    "approval/request",
    async (prompt, next) => {
      const call = calls.behind(prompt);
      const reply = call && (await relay.ask("approval/request", call, prompt.signal));
      if (prompt.signal?.aborted) return "cancelled";
      if (reply?.decision === "allow") return "allowed-once";
      return reply?.decision === "deny" ? "rejected" : next();
    },
    { prepend: true },
  );

  context.on("tools/result", (call) => {
    calls.delete(call);
    if (call.agent) relay.tell("tools/result", call.agent, call.callId);
  });
  context.on("agent/session-start", ({ agent }) => relay.tell("agent/session-start", agent));
  context.on("agent/disposed", ({ agent }) => relay.tell("agent/disposed", agent));
  context.on("agent/status", ({ agent, status }) => {
    if (status === "idle") relay.tell("agent/idle", agent);
  });
}

/** A prompt does not carry its call's arguments, so calls are kept until they end. */
class OpenCalls {
  /** @type {Set<Call>} */
  #calls = new Set();

  /** @param {Call} call */
  add(call) {
    const [oldest] = this.#calls;
    if (oldest && this.#calls.size >= MAX_OPEN_CALLS) this.delete(oldest);
    this.#calls.add(call);
  }

  /** @param {Call} call */
  delete(call) {
    this.#calls.delete(call);
  }

  /**
   * The model picks the ids. If it uses one twice, the person could be shown the wrong call.
   *
   * @param {Prompt} prompt
   */
  behind({ agent, callId, toolName }) {
    const session = agent.session.header.id;
    const found = [...this.#calls].filter(
      (call) => call.agent?.session.header.id === session && call.callId === callId,
    );
    return found.length === 1 && found[0]?.name === toolName ? found[0] : undefined;
  }
}

class Relay {
  #config;
  /** @type {WeakMap<Agent, Promise<unknown>>} */
  #notices = new WeakMap();

  /** @param {Config} config */
  constructor(config) {
    this.#config = config;
  }

  /**
   * The relay's reply, or nothing if it has no opinion. Any failure is a question for DSH to ask.
   *
   * @param {string} event
   * @param {Call} call
   * @param {AbortSignal | undefined} signal
   * @returns {Promise<Reply | undefined>}
   */
  async ask(event, call, signal) {
    try {
      // The first notice starts the broker.
      if (call.agent) await this.#notices.get(call.agent);
      const tool = { tool_name: call.name, tool_input: call.arguments };
      const payload = { ...envelope(event, call.agent, call.callId), ...tool };
      const reply = readReply(await this.#run(payload, this.#config.timeoutMs, signal));
      if (reply?.end_turn) call.agent?.cancel({ kind: "hook", reason: reply.reason ?? name });
      return reply;
    } catch (error) {
      const reason = `The MIDI console cannot check this call (${error}). Run \`midi-console doctor\`.`;
      return { decision: "ask", reason };
    }
  }

  /**
   * Sends an event that has no reply, after the agent's earlier ones. A lost one allows nothing.
   *
   * @param {string} event
   * @param {Agent} agent
   * @param {string} [callId]
   */
  tell(event, agent, callId) {
    const send = () => this.#run(envelope(event, agent, callId), NOTICE_TIMEOUT_MS);
    const sent = Promise.resolve(this.#notices.get(agent)).then(send);
    this.#notices.set(agent, Promise.allSettled([sent]));
  }

  /**
   * What the relay printed, if it ended well. Killing it withdraws its request.
   *
   * @param {object} payload
   * @param {number} timeout
   * @param {AbortSignal} [signal]
   * @returns {Promise<string>}
   */
  #run(payload, timeout, signal) {
    return new Promise((resolve, reject) => {
      const input = JSON.stringify(payload);
      const { stdin } = execFile(
        this.#config.command,
        this.#config.args,
        { timeout, signal, killSignal: "SIGKILL", windowsHide: true },
        (error, output) => (error ? reject(error) : resolve(output)),
      );
      // The relay stops reading a payload that is too large, and still replies.
      stdin?.on("error", () => {}).end(input);
    });
  }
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

/**
 * @param {string} output
 * @returns {Reply | undefined}
 */
function readReply(output) {
  if (output === "") return undefined;
  const reply = JSON.parse(output);
  if (!["allow", "deny", "ask"].includes(reply?.decision)) throw new Error("an unknown reply");
  // DSH runs a call whose denial has no reason.
  return { ...reply, reason: reply.reason ?? name };
}
