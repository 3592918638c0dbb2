import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { onAbort, type Signal } from '../abort.ts';
import { connectionFailure, Failure, type HttpHeaders } from './failure.ts';

/** `setTimeout` fires at once when given more. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/**
 * One request and its reply, with a watchdog. It stands in for `fetch`, whose web streams, `Response` objects and
 * signals cost several times what the request itself does.
 */
export class Exchange implements Dispatcher.DispatchHandler {
  status = 0;
  headers: HttpHeaders = {};
  /** The body, unless it is a stream of events. */
  text = '';
  events: Readable | undefined;
  /** Why it ended early. A stream of events just stops. */
  ended: { reason: unknown } | undefined;

  readonly #chunks: Buffer[] = [];
  readonly #answered = withResolvers();
  readonly #forgetSignal: () => void;
  #watchdog: NodeJS.Timeout;
  #controller: Dispatcher.DispatchController | undefined;
  #received = false;

  constructor(signal: Signal, timeoutMs: number) {
    this.#forgetSignal = onAbort(signal, () => this.#end(signal.reason));
    this.#watchdog = this.#watch(timeoutMs);
  }

  /** Resolves once a plain reply is whole, or a stream has begun. */
  send(pool: Dispatcher, options: Dispatcher.DispatchOptions): Promise<void> {
    if (this.ended) return Promise.reject(this.ended.reason);
    pool.dispatch(options, this);
    return this.#answered.promise;
  }

  /** Starts the watchdog's wait again. */
  heard(): void {
    this.#watchdog.refresh();
  }

  waitAtMost(ms: number): void {
    clearTimeout(this.#watchdog);
    this.#watchdog = this.#watch(ms);
  }

  close(): void {
    clearTimeout(this.#watchdog);
    this.#forgetSignal();
    if (!this.#received) this.#end(undefined);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.ended) controller.abort(new Error('Abandoned'));
  }

  onResponseStart(_: unknown, status: number, headers: HttpHeaders): void {
    this.status = status;
    this.headers = headers;
    if (status === 200 && String(headers['content-type']).startsWith('text/event-stream')) {
      this.events = new Readable({ read() {} });
      this.#answered.resolve();
    }
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.events) this.events.push(chunk);
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.#received = true;
    // The blank line ends a last event that the server left open.
    this.events?.push('\n\n');
    this.events?.push(null);
    this.text = Buffer.concat(this.#chunks).toString();
    this.#answered.resolve();
  }

  onResponseError(_: unknown, error: Error): void {
    this.#end(connectionFailure(error, this.#controller !== undefined));
  }

  #watch(ms: number): NodeJS.Timeout {
    const giveUp = () => {
      const what = `was silent for ${ms / 1000} s, the provider's timeout`;
      this.#end(new Failure(this.#controller ? 'transient' : 'unreachable', what));
    };
    return setTimeout(giveUp, Math.min(ms, LONGEST_TIMEOUT_MS));
  }

  #end(reason: unknown): void {
    if (this.ended) return;
    this.ended = { reason };
    this.#answered.reject(reason);
    if (this.#received) return;
    // Events that did arrive are still read: the terminal one may be among them.
    this.events?.push(null);
    this.#controller?.abort(new Error('Abandoned'));
  }
}

function withResolvers() {
  let resolve = () => {};
  let reject = (_reason: unknown) => {};
  const promise = new Promise<void>((...settlers) => {
    [resolve, reject] = settlers;
  });
  // An exchange can end before anyone waits for it.
  promise.catch(() => {});
  return { promise, resolve, reject };
}
