import Libsql from 'libsql';

type Value = string | number | null;

/**
 * A synchronous connection, and the one place that knows the traps of `libsql`:
 *
 * - `get` leaves its statement open, which pins the connection to an old snapshot. So every query is read to its end.
 * - Text is cut at its first NUL on the way out. So a caller's text is selected with `whole`.
 */
export class Sql {
  readonly #connection: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement<[Value[]]>>();

  constructor(path: string) {
    this.#connection = new Libsql(path);
  }

  exec(script: string): void {
    this.#connection.exec(script);
  }

  /** Returns the rowid, if it was an insert. */
  run(statement: string, ...values: Value[]): number {
    return Number(this.#prepare(statement).run(values).lastInsertRowid);
  }

  /** For an insert that may be ignored. Returns the rowid, unless it was. */
  insertIf(statement: string, ...values: Value[]): number | undefined {
    const { changes, lastInsertRowid } = this.#prepare(statement).run(values);
    return changes > 0 ? Number(lastInsertRowid) : undefined;
  }

  all<Row extends object>(query: string, ...values: Value[]): Row[] {
    const rows = this.#prepare(query).all(values) as Record<string, unknown>[];
    for (const row of rows) {
      for (const column in row) {
        const value = row[column];
        if (value instanceof ArrayBuffer) row[column] = Buffer.from(value).toString();
      }
    }
    return rows as Row[];
  }

  one<Row extends object>(query: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(query, ...values)[0];
  }

  transaction<T>(work: () => T): T {
    this.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      // Some failures, such as a full disk, have rolled back already.
      if (this.#connection.inTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  close(): void {
    this.#statements.clear();
    this.#connection.close();
  }

  #prepare(source: string): Libsql.Statement<[Value[]]> {
    const statement = this.#statements.get(source) ?? this.#connection.prepare<[Value[]]>(source);
    this.#statements.set(source, statement);
    return statement;
  }
}

/** Selects a text column that may hold a NUL. */
export function whole(column: string, as = column): string {
  return `CAST(${column} AS BLOB) AS ${as}`;
}

const BUSY = 5;
const PROTOCOL = 15;

/** Whether another connection is in the way for now. */
export function isBusy(error: unknown): boolean {
  const code = error instanceof Libsql.SqliteError ? (error.rawCode ?? 0) & 0xff : 0;
  return code === BUSY || code === PROTOCOL;
}
