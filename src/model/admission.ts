/** When a request may be sent. */

import { onAbort, type Signal } from '../abort.ts';
import { ModelError } from './model.ts';

const HEAD_START_MS = 250;
/** Long enough for a run to stop, and too short to outlast a user who mends the cause and resumes. */
const REMEMBER_MS = 1000;

/** First come, first served. One whose signal aborts leaves, with its reason. */
class Queue {
  readonly #waiting = new Set<() => void>();

  wait(signal: Signal): Promise<void> {
    return new Promise((resolve, reject) => {
      const admit = () => {
        forget();
        resolve();
      };
      const forget = onAbort(signal, () => {
        this.#waiting.delete(admit);
        reject(signal.reason);
      });
      this.#waiting.add(admit);
    });
  }

  /** Says whether anyone was waiting. */
  admitNext(): boolean {
    const [admit] = this.#waiting;
    if (!admit) return false;
    this.#waiting.delete(admit);
    admit();
    return true;
  }
}

/** Keeps the requests that are open within a provider's `concurrency`. */
export class Slots {
  readonly #queue = new Queue();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  async run<T>(signal: Signal, send: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free -= 1;
    else await this.#queue.wait(signal);
    try {
      return await send();
    } finally {
      if (!this.#queue.admitNext()) this.#free += 1;
    }
  }
}

/** Gives a model's first request a head start, so that a bad key costs one request and not one for each agent. */
export class FirstRequestGate {
  readonly #queue = new Queue();
  #state: 'unsent' | 'alone' | 'open' = 'unsent';
  #verdict: { error: ModelError; until: number } | undefined;

  async run<T>(signal: Signal, send: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#state === 'alone') await this.#queue.wait(signal);
    if (this.#verdict && performance.now() < this.#verdict.until) throw this.#verdict.error;
    return this.#state === 'unsent' ? this.#goFirst(send) : send();
  }

  async #goFirst<T>(send: () => Promise<T>): Promise<T> {
    this.#state = 'alone';
    const timer = setTimeout(() => this.#release('open'), HEAD_START_MS);
    let next: 'open' | 'unsent' = 'open';
    try {
      return await send();
    } catch (error) {
      if (error instanceof ModelError && error.fault === 'misconfigured') {
        this.#verdict = { error, until: performance.now() + REMEMBER_MS };
        next = 'unsent';
      }
      throw error;
    } finally {
      clearTimeout(timer);
      this.#release(next);
    }
  }

  #release(state: 'open' | 'unsent'): void {
    this.#state = state;
    while (this.#queue.admitNext());
  }
}
