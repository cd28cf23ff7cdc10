// What our plugins share. `setup` puts it into each, in place of the line that imports it.

import { execFile } from "node:child_process";

/** @typedef {{command: string, args: string[], timeoutMs: number}} RelayCommand */
/** @typedef {{decision: "allow" | "deny" | "ask", reason: string, end_turn?: boolean}} Reply */

const MAX_OPEN_CALLS = 256;
const NOTICE_TIMEOUT_MS = 15_000;

/** Runs hook-relay, once for each event. */
export class Relay {
  #command;
  /** @type {Promise<unknown>} */
  #notices = Promise.resolve();

  /** @param {RelayCommand} command */
  constructor(command) {
    this.#command = command;
  }

  /**
   * The relay's reply, or nothing if it has no opinion. Any failure is a question for the person.
   *
   * @param {object} payload
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply | undefined>}
   */
  async ask(payload, signal) {
    try {
      // The first notice starts the broker.
      await this.#notices;
      const output = await this.#run(payload, this.#command.timeoutMs, signal);
      if (output === "") return undefined;
      const reply = JSON.parse(output);
      if (!["allow", "deny", "ask"].includes(reply?.decision)) throw new Error("an unknown reply");
      // DSH runs a call whose denial has no reason.
      return { ...reply, reason: reply.reason ?? "midi-console" };
    } catch (error) {
      const reason = `The MIDI console cannot check this call (${error}). Run \`midi-console doctor\`.`;
      return { decision: "ask", reason };
    }
  }

  /**
   * Sends an event that has no reply, after the earlier ones. A lost one allows nothing.
   *
   * @param {object} payload
   */
  async tell(payload) {
    const sent = this.#notices.then(() => this.#run(payload, NOTICE_TIMEOUT_MS));
    this.#notices = Promise.allSettled([sent]);
    await this.#notices;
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
        this.#command.command,
        this.#command.args,
        { timeout, signal, killSignal: "SIGKILL", windowsHide: true },
        (error, output) => (error ? reject(error) : resolve(output)),
      );
      // The relay stops reading a payload that is too large, and still replies.
      stdin?.on("error", () => {}).end(input);
    });
  }
}

/**
 * A prompt does not carry its call's arguments, so calls are kept until they end.
 *
 * @template Call
 * @extends {Set<Call>}
 */
export class OpenCalls extends Set {
  /** @param {Call} call */
  add(call) {
    const [oldest] = this;
    if (oldest && this.size >= MAX_OPEN_CALLS) this.delete(oldest);
    return super.add(call);
  }

  /**
   * The model picks the ids. If it uses one twice, the person could be shown the wrong call.
   *
   * @param {(call: Call) => boolean} fits
   */
  only(fits) {
    const found = [...this].filter(fits);
    return found.length === 1 ? found[0] : undefined;
  }
}
