import type { ChildWait, Effect } from '../../machines/protocol.ts';

/** An actor's pending effects, and how they have changed since its last commit. */
export class Pending {
  /** Apart from the rest, since there can be very many and no step should have to look at them all. */
  readonly #children = new Map<string, ChildWait>();
  readonly #others = new Map<string, Effect>();
  readonly #started = new Map<string, Effect>();
  readonly #settled = new Set<string>();

  constructor(committed: Iterable<Effect> = []) {
    for (const effect of committed) this.#add(effect);
  }

  get size(): number {
    return this.#children.size + this.#others.size;
  }

  get(id: string): Effect | undefined {
    return this.#others.get(id) ?? this.#children.get(id);
  }

  children(): ChildWait[] {
    return [...this.#children.values()];
  }

  /** All but the waits for children. */
  others(): Effect[] {
    return [...this.#others.values()];
  }

  /** Whether anything of that kind is pending, the waits for children aside. */
  has(isOfKind: (effect: Effect) => boolean): boolean {
    for (const effect of this.#others.values()) if (isOfKind(effect)) return true;
    return false;
  }

  /** When the first timer fires. */
  earliestDue(): number | undefined {
    let earliest: number | undefined;
    for (const effect of this.#others.values())
      if (effect.type === 'timer') earliest = Math.min(earliest ?? Infinity, effect.due ?? 0);
    return earliest;
  }

  hasTimerDue(now: number): boolean {
    return (this.earliestDue() ?? Infinity) <= now;
  }

  start(effect: Effect): void {
    this.settle(effect.id);
    this.#add(effect);
    this.#started.set(effect.id, effect);
  }

  settle(id: string): void {
    const wasPending = this.#others.delete(id) || this.#children.delete(id);
    // What starts and settles between two commits leaves no trace.
    if (wasPending && !this.#started.delete(id)) this.#settled.add(id);
  }

  takeChanges(): { started: Effect[]; settled: string[] } {
    const changes = { started: [...this.#started.values()], settled: [...this.#settled] };
    this.#started.clear();
    this.#settled.clear();
    return changes;
  }

  #add(effect: Effect): void {
    if (effect.type === 'child') this.#children.set(effect.id, effect);
    else this.#others.set(effect.id, effect);
  }
}
