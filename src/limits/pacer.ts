/**
 * Spreads the calls to one model evenly. All workers book stretches of time from one shared schedule, and each sends
 * its own calls within the stretches that it has booked.
 */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Signal } from '../abort.ts';
import type { Records } from '../backend/backend.ts';
import { Line } from './line.ts';
import { Learner, type Lessons, LINE_MS } from './rates.ts';
import { Deferred } from './refusals.ts';
import { revise } from './revision.ts';

const SCHEDULES = 'schedules';

/** The most that is booked at once, unless one call takes more, so that workers take turns. */
const STRETCH_MS = 250;
/** How much lost time may be made up for, and how much of an empty schedule is booked for calls yet to come. */
const SLACK_MS = 100;
/** No agent is sent away for longer, and no one is held back for longer, since the limit may rise meanwhile. */
const LONGEST_WAIT_MS = 60_000;

interface Schedule extends Lessons {
  /** All time before this is booked. */
  freeAt: number;
}

export class Pacer {
  readonly learner = new Learner();
  readonly #records: Records;
  readonly #key: string;
  readonly #line = new Line<number>();
  #loading: Promise<void> | undefined;
  /** The earliest that the next call can go, and the end of the stretch that is ours. */
  #turnAt = 0;
  #bookedUntil = 0;
  /** When to have the next call that is sent away come back. */
  #returnAt = 0;
  #isServing = false;

  constructor(records: Records, key: string) {
    this.#records = records;
    this.#key = key;
  }

  /** Takes in what earlier runs and other workers have learnt. It reads once. */
  load(): Promise<void> {
    this.#loading ??= this.#records.get(SCHEDULES, this.#key).then(
      (record) => void (record && this.learner.share(JSON.parse(record.data) as Schedule)),
      (error: unknown) => {
        this.#loading = undefined;
        throw error;
      },
    );
    return this.#loading;
  }

  /** Resolves when a call that takes up `ms` of the schedule may go. Rejects with `Deferred` if that is far off. */
  async awaitTurn(ms: number, signal: Signal): Promise<void> {
    const now = Date.now();
    const turnAt = this.#line.places.reduce((at, { need }) => at + need, Math.max(now, this.#turnAt));
    // Those who were sent away are not keeping it busy, so their run may be gone.
    if (turnAt === now) this.#returnAt = 0;
    if (turnAt - now > LINE_MS) throw this.#sendAway(turnAt, ms);
    const admitted = this.#line.join(ms, signal);
    if (!this.#isServing) void this.#serve();
    return admitted;
  }

  /** Tells everyone of a new pace, and has them wait as long as the server asked. */
  async hold(ms: number): Promise<void> {
    const until = Date.now() + Math.min(ms, LONGEST_WAIT_MS);
    this.#bookedUntil = 0;
    // They were spaced for the old pace.
    this.#line.refuseAll(new Deferred(until - Date.now()));
    await revise(this.#records, [SCHEDULES, this.#key], (stored: Schedule | undefined) => ({
      next: { ...this.learner.share(stored ?? {}), freeAt: Math.max(stored?.freeAt ?? 0, until) },
    }));
  }

  /** Their agents then wait without a slot. They come back one by one, at the pace at which they can be sent. */
  #sendAway(turnAt: number, ms: number): Deferred {
    const at = Math.max(this.#returnAt, turnAt - LINE_MS / 2);
    const wait = at - Date.now();
    if (wait > LONGEST_WAIT_MS) return new Deferred((LONGEST_WAIT_MS * (1 + Math.random())) / 2);
    this.#returnAt = at + ms;
    return new Deferred(wait);
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    try {
      for (let [next] = this.#line.places; next; [next] = this.#line.places) {
        const now = Date.now();
        this.#turnAt = Math.max(this.#turnAt, now - SLACK_MS);
        // Within a millisecond, since sums of fractions do not come out even.
        if (this.#turnAt + next.need > this.#bookedUntil + 1) await this.#book();
        else if (this.#turnAt > now) await sleep(this.#turnAt - now);
        else {
          this.#turnAt += next.need;
          next.admit();
        }
      }
    } catch (error) {
      this.#line.refuseAll(error);
    }
    this.#isServing = false;
  }

  async #book(): Promise<void> {
    const length = this.#line.places.reduce(
      (sum, { need }) => (sum > 0 && sum + need > STRETCH_MS ? sum : sum + need),
      0,
    );
    const { from, next } = await revise(this.#records, [SCHEDULES, this.#key], (stored: Schedule | undefined) => {
      const now = Date.now();
      const freeAt = stored?.freeAt ?? 0;
      const from = now - freeAt > SLACK_MS ? now : freeAt;
      const isFar = from - now > 2 * LINE_MS;
      const until = isFar ? from : Math.max(from + length, now + SLACK_MS);
      return { from, next: { ...this.learner.share(stored ?? {}), freeAt: until } };
    });
    if (next.freeAt === from) {
      [this.#turnAt, this.#bookedUntil] = [from, 0];
      for (const place of this.#line.places) place.refuse(this.#sendAway(from, place.need));
      return;
    }
    // If the write was slow, the stretch begins late. Booking it anew might never end.
    const delay = Math.max(0, Date.now() - SLACK_MS / 2 - from);
    if (from !== this.#bookedUntil || delay > 0) this.#turnAt = from + delay;
    this.#bookedUntil = next.freeAt + delay;
  }
}
