import { onAbort, type Signal } from '../abort.ts';
import { Failure } from './failure.ts';
import type { ModelRequest } from './model.ts';

export const PLAIN_TIMEOUT_MS = 10 * 60_000;
export const STREAM_TIMEOUT_MS = 2 * 60_000;
/** A stream is read past its terminal event, for the usage and to keep the connection, but not for long. */
export const TAIL_TIMEOUT_MS = 2000;

/** Waits for code that is not ours, which may ignore its signal: until the caller aborts, or time is up. */
export class Watchdog {
  readonly #controller = new AbortController();
  readonly #forget: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(signal: Signal) {
    signal.throwIfAborted();
    this.#forget = onAbort(signal, () => this.#controller.abort(signal.reason));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Replaces any earlier limit. `what` is for the `Failure` with which the signal then aborts. */
  allow(ms: number, what = `was silent for ${ms / 1000} s`): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#controller.abort(new Failure('transient', what)), Math.min(ms, 2 ** 31 - 1));
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#forget();
  }
}

/** Holds one attempt to `settings.timeoutMs`, by way of its signal. */
export async function withinTimeout<T>(request: ModelRequest, ask: (timed: ModelRequest) => Promise<T>): Promise<T> {
  const { timeoutMs } = request.settings;
  if (timeoutMs === undefined) return ask(request);
  const watchdog = new Watchdog(request.signal);
  watchdog.allow(timeoutMs, `timed out after ${timeoutMs} ms, the limit in modelSettings.timeoutMs`);
  try {
    return await ask({ ...request, signal: watchdog.signal });
  } finally {
    watchdog.close();
  }
}
