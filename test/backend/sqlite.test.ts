import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, type TestContext, test, vi } from 'vitest';
import { openSqlite } from '../../src/backend/sqlite/backend.ts';
import { Sql } from '../../src/backend/sqlite/sql.ts';
import { conformance } from './conformance/suite.ts';
import { appendAll, collect, numbers, Site, SOON, worker } from './site.ts';

const root = mkdtempSync(join(tmpdir(), 'troupe sqlite?#%'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

const address = { run: 'run', actor: 'actor' };
const newHome = () => mkdtempSync(join(root, 'home-'));
const newSite = (t: TestContext, home = newHome()) => new Site(t, { home }, () => openSqlite(home));

function tamper(home: string, script: string): Sql {
  const sql = new Sql(join(home, 'troupe.db'));
  sql.exec(script);
  return sql;
}

conformance(newSite);

test('works in memory', async (t) => {
  const backend = await newSite(t, ':memory:').open();
  const { data } = await worker(backend);
  await backend.wakeups.publish('work', 'start', 'go');
  await expect.poll(data, SOON).toEqual(['go']);
  expect(await backend.peers.isGone('another')).toBe(true);
});

test('says what is wrong with a home that it cannot use', async () => {
  await expect(openSqlite(join(root, 'missing'))).rejects.toThrow(/Cannot open .*missing.*folder exists/);
  const [newer, damaged] = [newHome(), newHome()];
  tamper(newer, 'PRAGMA user_version = 99').close();
  await expect(openSqlite(newer)).rejects.toThrow(/troupe\.db is in storage format 99.*Upgrade Troupe/);
  writeFileSync(join(damaged, 'troupe.db'), 'Something else entirely.'.repeat(100));
  await expect(openSqlite(damaged)).rejects.toThrow(/not a database.*backup/);
});

test('rejects every write of a failed transaction, keeps none, and carries on', async (t) => {
  const home = newHome();
  const { journal, mail } = await newSite(t, home).open();
  tamper(home, "CREATE TRIGGER fail BEFORE INSERT ON mail BEGIN SELECT raise(ABORT, 'no room'); END").close();
  const failure = { status: 'rejected', reason: { code: 'storage', message: expect.stringMatching(/db: no room/) } };
  const writes = [journal.append(address, 0, 'lost'), mail.send(address, 'lost')];
  expect(await Promise.allSettled(writes)).toMatchObject([failure, failure]);
  expect(await journal.append(address, 0, 'kept')).toBeDefined();
});

test('waits for another writer without blocking the event loop', async (t) => {
  const home = newHome();
  const { journal } = await newSite(t, home).open();
  const other = tamper(home, 'BEGIN IMMEDIATE');
  const appended = journal.append(address, 0, 'patient');
  expect(await Promise.race([appended, sleep(200, 'waiting')])).toBe('waiting');
  expect(await journal.last(address)).toBeUndefined();
  other.close();
  expect(await appended).toBeDefined();
});

test('stores little more than the entries', async (t) => {
  const home = newHome();
  const backend = await newSite(t, home).open();
  await appendAll(backend, { run: 'r'.repeat(100), actor: 'a'.repeat(100) }, Array(600).fill('x'.repeat(700)));
  await backend.close();
  const bytes = readdirSync(home).reduce((sum, file) => sum + statSync(join(home, file)).size, 0);
  expect(bytes).toBeLessThan(600 * 700 * 1.5);
});

test('does no more for one queue because the process serves many', async (t) => {
  const backend = await newSite(t, newHome()).open();
  await backend.peers.announce('{}');
  const looks = Array(100).fill(0);
  for (const queue of looks.keys()) {
    const room = (lane) => Number(lane === 'signal' && ++looks[queue] > 0);
    await backend.wakeups.consume(`queue-${queue}`, { room, receive() {} });
    await backend.records.put('turns', `${queue}`, 0, '');
  }
  // Once as it begins, and once at the first poll.
  expect(Math.max(...looks)).toBeLessThanOrEqual(2);

  const burials = vi.spyOn(backend.peers, 'buryDead');
  await expect.poll(() => burials.mock.calls.length, { interval: 1, timeout: 10_000 }).toBeGreaterThan(0);
  expect(burials.mock.calls.length).toBeLessThan(10);
});

test('is no slower behind a backlog', async (t) => {
  const time = async (backlog: number) => {
    const home = newHome();
    const backend = await newSite(t, home).open();
    await appendAll(backend, { run: 'old', actor: 'old' }, ['first']);
    const rows = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${backlog})`;
    tamper(
      home,
      `${rows} INSERT INTO journal (run, actor, data) SELECT 1, 1, '' FROM n;
       ${rows} INSERT INTO mail (actor, data) SELECT 1, '' FROM n;
       ${rows} INSERT INTO wakeups (queue, lane, due, data) SELECT 'work', 'signal', 9e15, '' FROM n;
       ${rows} INSERT INTO wakeups (queue, lane, data) SELECT 'work', 'start', '' FROM n;`,
    ).close();
    const { addSlots } = await worker(backend, 0);

    const began = process.cpuUsage();
    for (const actor of numbers(100)) {
      addSlots(1);
      await appendAll(backend, { run: 'new', actor }, ['entry']);
      await backend.journal.last({ run: 'old', actor: 'old' });
      await backend.mail.read({ run: 'new', actor }, 0, 10);
      await collect(backend.journal.read({ run: 'new', actor }, 0));
      await collect(backend.journal.scan('new', 0));
    }
    return process.cpuUsage(began).user / 1000;
  };
  const small = await time(100);
  expect(await time(100_000)).toBeLessThan(small * 2 + 100);
});
