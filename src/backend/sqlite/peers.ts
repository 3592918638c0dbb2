import { join } from 'node:path';
import type { Peers } from '../backend.ts';
import { newPeerId } from '../peer-id.ts';
import type { Database } from './database.ts';
import { LifeLock } from './life-lock.ts';
import { whole } from './sql.ts';

const LIST = `SELECT id, ${whole('info')} FROM peers`;

export class SqlitePeers implements Peers {
  readonly self = newPeerId();
  readonly areEmbedded = true;
  readonly #database: Database;
  readonly #folder: string | undefined;
  readonly #lock: LifeLock | undefined;
  #announced = false;

  /** A database in memory has no folder, and no peer but this one. */
  constructor(database: Database, folder: string | undefined) {
    this.#database = database;
    this.#folder = folder;
    this.#lock = this.#lockOf(this.self);
  }

  get announced(): boolean {
    return this.#announced;
  }

  async announce(info: string): Promise<void> {
    this.#announced = true;
    await this.#database.write((sql) => {
      // Before the row is visible, so that nobody finds a new peer dead.
      this.#lock?.take();
      sql.run('REPLACE INTO peers (id, info) VALUES (?, ?)', this.self, info);
    });
  }

  async list(): Promise<{ id: string; info: string }[]> {
    const all = await this.#database.read((sql) => sql.all<{ id: string; info: string }>(LIST));
    return all.filter(({ id }) => !this.#isDead(id));
  }

  async isGone(id: string): Promise<boolean> {
    return this.#isDead(id);
  }

  /** Gives back the wake-ups of dead peers, and says whether there were any such peers. */
  async buryDead(): Promise<boolean> {
    // Without `info`, which lists each of a program's runs.
    const all = await this.#database.read((sql) => sql.all<{ id: string }>('SELECT id FROM peers'));
    const dead = all.filter(({ id }) => this.#isDead(id));
    await Promise.all(dead.map(({ id }) => this.#strikeOff(id)));
    for (const { id } of dead) this.#lockOf(id)?.remove();
    return dead.length > 0;
  }

  async leave(): Promise<void> {
    // If this fails, the next peer to find the lock free does it for us.
    if (this.#announced) await this.#strikeOff(this.self).catch(() => {});
    this.#lock?.remove();
  }

  #strikeOff(id: string): Promise<void> {
    return this.#database.write((sql) => {
      sql.run('UPDATE wakeups SET holder = NULL WHERE holder = ?', id);
      sql.run('DELETE FROM peers WHERE id = ?', id);
    });
  }

  #isDead(id: string): boolean {
    return id !== this.self && (this.#lockOf(id)?.isFree() ?? true);
  }

  #lockOf(id: string): LifeLock | undefined {
    return this.#folder && /^\w+$/.test(id) ? new LifeLock(join(this.#folder, `${id}.lock`)) : undefined;
  }
}
