import { setTimeout as sleep } from 'node:timers/promises';
import { isFull } from '../../errors.ts';
import type { Consumer, Lane, Subscription, Wakeup } from '../backend.ts';
import type { Database } from './database.ts';
import type { SqlitePeers } from './peers.ts';
import { type Sql, whole } from './sql.ts';

/** The most rows that one transaction moves, so that a backlog does not stall the commits around it. */
const BATCH = 256;
/** A wake-up that came straight back to the consumer that abandoned it would spin. */
const ABANDONED_MS = 1000;

const RIPEN = `
  UPDATE wakeups SET due = NULL
  WHERE id IN (SELECT id FROM wakeups WHERE queue = ? AND due <= ? ORDER BY due LIMIT ${BATCH})`;
const NEXT_DUE = 'SELECT due FROM wakeups WHERE queue = ? AND due IS NOT NULL ORDER BY due LIMIT 1';
const READY = `
  SELECT id, lane, delivered, ${whole('data')} FROM wakeups INDEXED BY wakeups_ready
  WHERE queue = ? AND lane = ? AND due IS NULL AND holder IS NULL ORDER BY id LIMIT ?`;
const ACK = 'DELETE FROM wakeups WHERE id = ? AND holder = ?';
const ABANDON = 'UPDATE wakeups SET holder = NULL, due = ? WHERE id = ? AND holder = ?';

interface Row {
  id: number;
  lane: Lane;
  delivered: number;
  data: string;
}

export interface Parts {
  database: Database;
  peers: SqlitePeers;
  /** Tells this process's subscriptions of its own change, which polling would not show them. */
  changed(): void;
}

export class SqliteSubscription implements Subscription {
  readonly #queue: string;
  readonly #parts: Parts;
  readonly #consumer: Consumer;
  #taking: Promise<void> | undefined;
  #wanted = false;
  #stopped = false;
  /** When to look again even if nothing changes. */
  #due = 0;

  constructor(parts: Parts, queue: string, consumer: Consumer) {
    this.#parts = parts;
    this.#queue = queue;
    this.#consumer = consumer;
  }

  refill(): void {
    this.#wanted = true;
    if (!this.#stopped) this.#taking ??= this.#takeWhileWanted();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#taking;
  }

  refillIfDue(now: number): void {
    if (now >= this.#due) this.refill();
  }

  async #takeWhileWanted(): Promise<void> {
    try {
      while (this.#wanted && !this.#stopped) {
        const rows = await this.#parts.database.write((sql) => this.#take(sql));
        if (rows.length >= BATCH) this.#wanted = true;
        for (const row of rows) this.#consumer.receive(this.#wakeup(row));
      }
    } catch {
      // The runtime hears of a failing disk through its own writes. Ours is tried again.
      this.#due = Date.now() + 1000;
    }
    this.#taking = undefined;
  }

  #take(sql: Sql): Row[] {
    this.#wanted = false;
    if (this.#stopped) return [];
    sql.run(RIPEN, this.#queue, Date.now());
    this.#due = sql.one<{ due: number }>(NEXT_DUE, this.#queue)?.due ?? Number.POSITIVE_INFINITY;

    const ready = (lane: Lane, taken = 0) => {
      const room = Math.min(this.#consumer.room(lane), BATCH) - taken;
      return room > 0 ? sql.all<Row>(READY, this.#queue, lane, room) : [];
    };
    const resumes = ready('resume');
    const rows = [...ready('signal'), ...resumes, ...ready('start', resumes.length)];
    for (const { id } of rows) {
      sql.run('UPDATE wakeups SET holder = ?, delivered = 1 WHERE id = ?', this.#parts.peers.self, id);
    }
    return rows;
  }

  #wakeup({ id, lane, delivered, data }: Row): Wakeup {
    const { database, peers, changed } = this.#parts;
    let held = true;
    const letGo = async (statement: string, ...values: number[]) => {
      if (!held) return;
      held = false;
      const write = () => database.write((sql) => sql.run(statement, ...values, id, peers.self));
      // After any other failure, the wake-up is delivered again once this peer has left.
      while (await write().then(() => false, isFull)) await sleep(ABANDONED_MS, undefined, { ref: false });
    };
    return {
      lane,
      data,
      redelivered: delivered > 0,
      ack: () => void letGo(ACK),
      abandon: () => void letGo(ABANDON, Date.now() + ABANDONED_MS).then(() => changed()),
    };
  }
}
