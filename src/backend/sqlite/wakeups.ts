import type { Consumer, Lane, Subscription, Unsubscribe, Wakeups } from '../backend.ts';
import { checkSize, MAX_BYTES } from '../refusals.ts';
import type { Database } from './database.ts';
import type { SqlitePeers } from './peers.ts';
import type { Poller } from './poller.ts';
import { type Parts, SqliteSubscription } from './subscription.ts';

const BURY_EVERY_MS = 100;

const BACKLOG = `
  SELECT lane, count(*) AS count FROM wakeups WHERE queue = ? AND due IS NULL AND holder IS NULL GROUP BY lane`;

export class SqliteWakeups implements Wakeups {
  readonly #parts: Parts;
  readonly #poller: Poller;
  /** Each with the name of its queue. A program has one for each of its runs, so they share the polling. */
  readonly #subscriptions = new Map<SqliteSubscription, string>();
  #stopPolling: Unsubscribe | undefined;
  #buriedAt = Number.NEGATIVE_INFINITY;

  constructor(database: Database, poller: Poller, peers: SqlitePeers) {
    this.#parts = { database, peers, changed: () => this.#refill() };
    this.#poller = poller;
  }

  async publish(queue: string, lane: Lane, data: string, at?: number): Promise<void> {
    checkSize(data, MAX_BYTES);
    const due = at !== undefined && at > Date.now() ? at : null;
    await this.#parts.database.write((sql) =>
      sql.run('INSERT INTO wakeups (queue, lane, due, data) VALUES (?, ?, ?, ?)', queue, lane, due, data),
    );
    this.#refill(queue);
  }

  async consume(queue: string, consumer: Consumer): Promise<Subscription> {
    // Nobody would give back what an unknown peer held when it died.
    if (!this.#parts.peers.announced) throw new Error('Call peers.announce before wakeups.consume.');
    await this.#buryDead();
    const subscription = new SqliteSubscription(this.#parts, queue, consumer);
    this.#subscriptions.set(subscription, queue);
    this.#stopPolling ??= this.#poller.add((changed) => this.#poll(changed));
    subscription.refill();
    return {
      refill: () => subscription.refill(),
      stop: () => subscription.stop().finally(() => this.#forget(subscription)),
    };
  }

  async backlog(queue: string): Promise<Record<Lane, number>> {
    const rows = await this.#parts.database.read((sql) => sql.all<{ lane: Lane; count: number }>(BACKLOG, queue));
    return { signal: 0, resume: 0, start: 0, ...Object.fromEntries(rows.map(({ lane, count }) => [lane, count])) };
  }

  /** A queue here is only its rows. */
  async retire(): Promise<void> {}

  async close(): Promise<void> {
    await Promise.all([...this.#subscriptions.keys()].map((subscription) => subscription.stop()));
  }

  #forget(subscription: SqliteSubscription): void {
    this.#subscriptions.delete(subscription);
    if (this.#subscriptions.size > 0) return;
    this.#stopPolling?.();
    this.#stopPolling = undefined;
  }

  async #poll(changed: boolean): Promise<void> {
    if (changed) this.#refill();
    const now = Date.now();
    for (const subscription of this.#subscriptions.keys()) subscription.refillIfDue(now);
    if (performance.now() - this.#buriedAt >= BURY_EVERY_MS) await this.#buryDead();
  }

  async #buryDead(): Promise<void> {
    this.#buriedAt = performance.now();
    if (await this.#parts.peers.buryDead()) this.#refill();
  }

  #refill(only?: string): void {
    for (const [subscription, queue] of this.#subscriptions) {
      if (only === undefined || only === queue) subscription.refill();
    }
  }
}
