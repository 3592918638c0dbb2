type Listener = () => void;

/**
 * An effect's signal and its controller in one. Before Node 22, each `AbortSignal` is slow to make and has a hidden
 * class of its own, and few effects ever pass theirs to code that needs a real one.
 */
export class LightSignal {
  aborted = false;
  readonly listeners = new Set<Listener>();
  /** Node makes a controller's signal when it is first read. */
  readonly #controller = new AbortController();

  get real(): AbortSignal {
    return this.#controller.signal;
  }

  get reason(): unknown {
    return this.real.reason;
  }

  abort(): void {
    if (this.aborted) return;
    this.aborted = true;
    this.#controller.abort();
    for (const listener of this.listeners) listener();
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
}

export type Signal = AbortSignal | LightSignal;

/** For users' code, and for libraries. */
export const realSignal = (signal: Signal): AbortSignal => ('real' in signal ? signal.real : signal);

const listening = new WeakMap<AbortSignal, Set<Listener>>();

/**
 * Calls `listener` when `signal` aborts, until the function that it returns is called. Thousands of requests may share
 * a signal, and Node warns at the eleventh listener and searches its list for each, so they share one.
 */
export function onAbort(signal: Signal, listener: Listener): () => void {
  const listeners = 'real' in signal ? signal.listeners : (listening.get(signal) ?? listen(signal));
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function listen(signal: AbortSignal): Set<Listener> {
  const listeners = new Set<Listener>();
  listening.set(signal, listeners);
  signal.addEventListener('abort', () => {
    for (const listener of listeners) listener();
  });
  return listeners;
}

/** Settles as `work` does, or with the signal's reason if that comes first. The work goes on, for others who want it. */
export function unlessAborted<T>(work: PromiseLike<T> | T, signal?: Signal): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    const forget = signal && onAbort(signal, () => reject(signal.reason));
    Promise.resolve(work).then(resolve, reject).finally(forget);
  });
}
