import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Address, Journal, Stored } from '../backend.ts';
import { checkSize, MAX_BYTES } from '../refusals.ts';
import { ACTOR_ID, idsOf } from './actors.ts';
import type { Database } from './database.ts';
import { whole } from './sql.ts';

const PAGE = 128;

/**
 * Unless the actor's last position is the one given, its id comes out as NULL and the row is ignored. So the table must
 * have no other constraint that a row could break. `INSERT … SELECT` would be plainer, and takes 70% longer.
 */
const APPEND = `
  INSERT OR IGNORE INTO journal (run, actor, data) VALUES (
    (SELECT id FROM runs WHERE name = ?),
    (SELECT id FROM actors WHERE run = (SELECT id FROM runs WHERE name = ?) AND name = ?
      AND (SELECT coalesce(max(position), 0) FROM journal WHERE actor = actors.id) = ?),
    ?)`;
const LAST = `SELECT position, ${whole('data')} FROM journal WHERE actor = ${ACTOR_ID} ORDER BY position DESC LIMIT 1`;
const READ = `
  SELECT position, ${whole('data')} FROM journal
  WHERE actor = ${ACTOR_ID} AND position > ? ORDER BY position LIMIT ${PAGE}`;
const SCAN = `
  SELECT position, ${whole('data')}, ${whole('actors.name', 'actor')}
  FROM journal CROSS JOIN actors ON actors.id = journal.actor
  WHERE journal.run = (SELECT id FROM runs WHERE name = ?) AND position > ? ORDER BY position LIMIT ${PAGE}`;

export class SqliteJournal implements Journal {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async append(address: Address, after: number, data: string): Promise<number | undefined> {
    checkSize(data, MAX_BYTES);
    return this.#database.write((sql) => {
      if (after === 0) idsOf(sql, address);
      return sql.insertIf(APPEND, address.run, address.run, address.actor, after, data);
    });
  }

  last({ run, actor }: Address): Promise<Stored | undefined> {
    return this.#database.read((sql) => sql.one<Stored>(LAST, run, actor));
  }

  read({ run, actor }: Address, after: number): AsyncIterable<Stored> {
    return this.#pages(READ, [run, actor], after);
  }

  scan(run: string, after: number): AsyncIterable<Stored & { actor: string }> {
    return this.#pages(SCAN, [run], after);
  }

  async *#pages<Row extends Stored>(query: string, names: string[], after: number): AsyncIterable<Row> {
    for (let cursor = after; ; ) {
      const rows = await this.#database.read((sql) => sql.all<Row>(query, ...names, cursor));
      const full = rows[PAGE - 1];
      yield* rows;
      if (!full) return;
      cursor = full.position;
      // A long read must not hold up commits and timers.
      await nextTurn();
    }
  }
}
