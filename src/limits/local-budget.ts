import type { Signal } from '../abort.ts';
import type { Backend } from '../backend/backend.ts';
import type { Budget } from '../plan/plan.ts';
import { Bell } from '../runtime/bell.ts';
import { type Amount, add, lacking, NOTHING, subtract } from './amount.ts';
import { LEDGERS, type Ledger, openLedger, timeLeft, trade } from './ledger.ts';
import { Line } from './line.ts';
import { Deferred } from './refusals.ts';
import { revise } from './revision.ts';

/** How long a grant is used before the ledger is looked at again, and kept by a local budget that has no more use for it. */
const GRANT_MS = 2000;
/** How often calls that wait for room look whether another worker has given some back. */
const POLL_MS = 100;

let serial = 0;

export interface Account {
  key: string;
  /** What applies until the ledger says otherwise. */
  budget: Budget | undefined;
  /** What a call is rejected with when the budget is spent. */
  refusal(ledger: Ledger, bound: Amount): Error;
}

/** One process's grant from one ledger. Calls reserve from it and settle with it in memory. */
export class LocalBudget {
  readonly #backend: Backend;
  readonly #account: Account;
  readonly #holder: string;
  readonly #line = new Line<Amount>();
  readonly #bell = new Bell();
  readonly #gone = new Set<string>();
  #budget: Budget | undefined;
  /** Granted, and not reserved. */
  #free = NOTHING;
  #inFlight = 0;
  #validUntil = 0;
  #isClosing = false;
  /** Resolves once the ledger has been read. */
  readonly opened: Promise<void>;
  /** Resolves once all that it had has been given back. It never rejects. */
  readonly closed: Promise<void>;

  /** It closes by itself once it is idle. From `onClose` on it must not be used. */
  constructor(backend: Backend, account: Account, onClose: () => void) {
    this.#backend = backend;
    this.#account = account;
    this.#holder = `${backend.peers.self}.${++serial}`;
    this.opened = this.#open();
    this.closed = this.#keep(onClose);
  }

  /** `undefined` if there is none, and then there is nothing to reserve. */
  get budget(): Budget | undefined {
    return this.#budget;
  }

  get isOutOfTime(): boolean {
    return Date.now() >= this.#validUntil;
  }

  /** Waits for as long as other calls may leave room. Follow it with one `settle`. */
  async reserve(bound: Amount, signal: Signal): Promise<void> {
    if (this.#line.isEmpty && this.#take(bound)) return;
    const admitted = this.#line.join(bound, signal);
    this.#bell.ring();
    return admitted;
  }

  settle(bound: Amount, used: Amount): void {
    this.#free = add(this.#free, subtract(bound, used));
    this.#inFlight -= 1;
    if (this.#isClosing || !this.#line.isEmpty) this.#bell.ring();
  }

  /** Sends the waiting calls back to their agents, and closes as soon as those in flight have settled. */
  dismiss(): void {
    this.#isClosing = true;
    this.#line.refuseAll(new Deferred(0));
    this.#bell.ring();
  }

  async #open(): Promise<void> {
    const record = await this.#backend.records.get(LEDGERS, this.#account.key);
    this.#budget = record ? (JSON.parse(record.data) as Ledger).budget : this.#account.budget;
  }

  #take(bound: Amount): boolean {
    if (this.isOutOfTime || lacking(this.#budget ?? {}, this.#free, bound)) return false;
    this.#free = subtract(this.#free, bound);
    this.#inFlight += 1;
    return true;
  }

  #admit(): void {
    for (const place of this.#line.places) if (this.#take(place.need)) place.admit();
  }

  get #isIdle(): boolean {
    return this.#inFlight === 0 && this.#line.isEmpty;
  }

  /** All its dealings with the ledger, one at a time. */
  async #keep(onClose: () => void): Promise<void> {
    try {
      await this.opened;
      for (let renewAt = Date.now() + GRANT_MS; ; ) {
        await this.#bell.wait(this.#line.isEmpty ? renewAt : Date.now() + POLL_MS);
        this.#admit();
        const isDue = Date.now() >= renewAt;
        if (this.#isIdle && (isDue || this.#isClosing)) break;
        if (!isDue && this.#line.isEmpty) continue;
        await this.#trade();
        renewAt = Date.now() + GRANT_MS;
      }
    } catch (error) {
      // The storage has failed for good. What was granted stays spent.
      this.#line.refuseAll(error);
      return onClose();
    }
    onClose();
    if (this.#validUntil > 0) await this.#trade().catch(() => {});
  }

  async #trade(): Promise<void> {
    const { records, peers } = this.#backend;
    const waiting = this.#line.places;
    const offer = {
      holder: this.#holder,
      peer: peers.self,
      returned: this.#free,
      hasCallsInFlight: this.#inFlight > 0,
      wanted: waiting.map(({ need }) => need),
      gone: this.#gone,
    };
    this.#free = NOTHING;
    const { traded } = await revise(records, [LEDGERS, this.#account.key], (stored: Ledger | undefined) => {
      const traded = trade(stored ?? openLedger(this.#budget ?? {}), offer, Date.now());
      // A grant that is given back after `gc` has removed its run must not open the ledger again.
      return { traded, next: stored || waiting.length > 0 ? traded.next : undefined };
    });
    const { next, grant } = traded;
    this.#budget = next.budget;
    this.#free = add(this.#free, grant);
    this.#validUntil = (next.tickedAt ?? 0) + timeLeft(next);
    this.#admit();
    if (waiting.length === 0 || grant.requests > 0) return;

    const holding = new Set(Object.values(next.holders));
    if (holding.size === 0 || timeLeft(next) <= 0) {
      for (const place of waiting) place.refuse(this.#account.refusal(next, place.need));
    } else if (!offer.hasCallsInFlight) {
      holding.delete(peers.self);
      await Promise.all([...holding].map(async (peer) => (await peers.isGone(peer)) && this.#gone.add(peer)));
    }
  }
}
