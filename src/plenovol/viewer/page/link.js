// Requests to the renderer, each matched with its own reply.
/** @import { Answer, Request } from "./messages.d.ts" */

/**
 * @template Message
 * @typedef {Message extends unknown ? Omit<Message, "id"> : never} WithoutId
 */
/** @typedef {WithoutId<Request>} Asking */
/**
 * @template {Asking} Question
 * @typedef {Extract<Answer, {type: Question["type"]}>} AnswerTo
 */

const STOPPED = "the viewer has stopped";

export class Link {
  #count = 0;
  /** @type {Map<number, {resolve: (answer: never) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  /** @type {((request: Request) => void) | undefined} */
  #send;

  get connected() {
    return Boolean(this.#send);
  }

  /** @param {(request: Request) => void} send */
  connect(send) {
    this.#send = send;
  }

  disconnect() {
    this.#send = undefined;
    for (const { reject } of this.#waiting.values()) reject(new Error(STOPPED));
    this.#waiting.clear();
  }

  /**
   * For a request that a newer one may replace, unanswered. Returns the id that any replies will have as `to`.
   * @param {Asking} request
   */
  tell(request) {
    this.#send?.({ ...request, id: ++this.#count });
    return this.#count;
  }

  /**
   * @template {Asking} Question
   * @param {Question} request
   * @returns {Promise<AnswerTo<Question>>}
   */
  ask(request) {
    return new Promise((resolve, reject) => {
      if (this.connected) this.#waiting.set(this.tell(request), { resolve, reject });
      else reject(new Error(STOPPED));
    });
  }

  /**
   * Returns false if no `ask` was waiting for this.
   * @param {Answer} answer
   */
  settle(answer) {
    const asker = this.#waiting.get(answer.to ?? -1);
    if (answer.type === "problem") asker?.reject(new Error(answer.text));
    else asker?.resolve(/** @type {never} */ (answer));
    return this.#waiting.delete(answer.to ?? -1);
  }
}
