import { expect, it, onTestFinished } from 'vitest';
import { childWaitId } from '../../machines/protocol.ts';
import { rootOf } from '../../src/runtime/addresses.ts';
import { HEAD_INTERVAL, loadHistory } from '../../src/runtime/history.ts';
import { lastEntry } from '../../src/runtime/journal.ts';
import { SILENT } from '../../src/runtime/log.ts';
import { Pending } from '../../src/runtime/pending.ts';
import { Writer } from '../../src/runtime/writer.ts';
import { Harness, mapPlan, SOON } from './harness.ts';

it('leaves a head for a supervisor whose few entries have very many children waiting', async () => {
  const harness = await Harness.open(undefined, []);
  onTestFinished(() => harness.close());
  await harness.submit(mapPlan({ items: ['a'] }));
  const { storage, run } = harness;
  // No machine writes these entries, so they are not to be replayed.
  harness.run = undefined;
  const stage = { storage, run, program: { kindOf: () => 'map' }, checkpoints: { touch() {} }, log: SILENT };
  const writer = new Writer(stage, rootOf(run.id), {}, undefined);
  const pending = new Pending();
  const actor = {
    pending,
    save() {},
    takeChanges: () => ({ ...pending.takeChanges(), state: 'running', context: {} }),
  };

  const entries = HEAD_INTERVAL + 1;
  for (let seq = 1, index = 0; seq <= entries; seq++) {
    for (; index < 100 * seq; index++) pending.start({ id: childWaitId(index), type: 'child', index });
    await writer.commit(actor, { holds: seq < entries, cursor: 0 });
  }
  const last = await lastEntry(storage, rootOf(run.id));
  const load = () => loadHistory(storage, run, 'root', { last });
  await expect.poll(async () => (await load()).headSeq, { ...SOON, timeout: 10_000 }).toBe(entries);
  expect((await load()).pending.size).toBe(100 * entries);
});
