import type { Records, StoredRecord, Unsubscribe } from '../backend.ts';
import { checkSize, MAX_BYTES } from '../refusals.ts';
import type { Database } from './database.ts';
import type { Poller } from './poller.ts';
import { whole } from './sql.ts';

const COLUMNS = `${whole('key')}, revision, ${whole('data')}`;
const GET = `SELECT ${COLUMNS} FROM records WHERE kind = ? AND records.key = ? AND records.data IS NOT NULL`;
const LIST = `SELECT ${COLUMNS} FROM records INDEXED BY records_present WHERE kind = ? AND records.data IS NOT NULL`;
const CHANGES = `SELECT ${COLUMNS} FROM records WHERE kind = ? AND revision > ? ORDER BY revision`;

type Change = Omit<StoredRecord, 'data'> & { data: string | null };

export class SqliteRecords implements Records {
  readonly #database: Database;
  readonly #poller: Poller;
  readonly #watches = new Set<{ kind: string; catchUp(): Promise<void> }>();
  #stopPolling: Unsubscribe | undefined;

  constructor(database: Database, poller: Poller) {
    this.#database = database;
    this.#poller = poller;
  }

  get(kind: string, key: string): Promise<StoredRecord | undefined> {
    return this.#database.read((sql) => sql.one<StoredRecord>(GET, kind, key));
  }

  async put(kind: string, key: string, revision: number, data: string): Promise<number | undefined> {
    checkSize(data, MAX_BYTES);
    return this.#replace(kind, key, revision, data);
  }

  async delete(kind: string, key: string, revision: number): Promise<boolean> {
    return revision > 0 && (await this.#replace(kind, key, revision, null)) !== undefined;
  }

  list(kind: string): Promise<StoredRecord[]> {
    return this.#database.read((sql) => sql.all<StoredRecord>(LIST, kind));
  }

  async watch(kind: string, listener: (key: string, data: string | undefined) => void): Promise<Unsubscribe> {
    let cursor = 0;
    const catchUp = async (withDeletions = true) => {
      for (const change of await this.#database.read((sql) => sql.all<Change>(CHANGES, kind, cursor))) {
        if (change.revision <= cursor || !this.#watches.has(watch)) continue;
        cursor = change.revision;
        if (withDeletions || change.data !== null) listener(change.key, change.data ?? undefined);
      }
    };
    const watch = { kind, catchUp };
    this.#stopPolling ??= this.#poller.add(async (changed) => {
      if (changed) await Promise.all([...this.#watches].map((each) => each.catchUp()));
    });
    const stop = () => {
      this.#watches.delete(watch);
      if (this.#watches.size > 0) return;
      this.#stopPolling?.();
      this.#stopPolling = undefined;
    };
    this.#watches.add(watch);
    await catchUp(false).catch((error: unknown) => {
      stop();
      throw error;
    });
    return stop;
  }

  async #replace(kind: string, key: string, revision: number, data: string | null): Promise<number | undefined> {
    const written = await this.#database.write((sql) => {
      if ((sql.one<StoredRecord>(GET, kind, key)?.revision ?? 0) !== revision) return undefined;
      return sql.run('REPLACE INTO records (kind, key, data) VALUES (?, ?, ?)', kind, key, data);
    });
    // The poller sees only what other processes commit. The write stands, whatever becomes of its watchers.
    const watches = [...this.#watches].filter((watch) => watch.kind === kind);
    if (written) await Promise.allSettled(watches.map((watch) => watch.catchUp()));
    return written;
  }
}
