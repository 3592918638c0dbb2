import { onAbort, type Signal } from '../abort.ts';

interface Place<Need> {
  readonly need: Need;
  admit(): void;
  refuse(reason: unknown): void;
}

/** Calls that wait, in order of arrival. One whose signal aborts leaves, with its reason. */
export class Line<Need> {
  readonly #places = new Set<Place<Need>>();

  get places(): Place<Need>[] {
    return [...this.#places];
  }

  get isEmpty(): boolean {
    return this.#places.size === 0;
  }

  join(need: Need, signal: Signal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = () => {
        this.#places.delete(place);
        forget();
      };
      const place: Place<Need> = {
        need,
        admit() {
          leave();
          resolve();
        },
        refuse(reason) {
          leave();
          reject(reason);
        },
      };
      const forget = onAbort(signal, () => place.refuse(signal.reason));
      this.#places.add(place);
    });
  }

  refuseAll(reason: unknown): void {
    for (const place of this.#places) place.refuse(reason);
  }
}
