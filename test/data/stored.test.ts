import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openStorage } from '../../src/environment/open-storage.ts';
import { readSettings } from '../../src/environment/settings.ts';
import { startAgentHost } from '../../src/fleet/agent-host.ts';
import { retry } from '../../src/fleet/retry.ts';
import { resume } from '../../src/fleet/submission.ts';
import { tool } from '../../src/index.ts';
import { Models } from '../../src/model/models.ts';
import { collectGarbage } from '../../src/operations/data/gc.ts';
import { restoreRun } from '../../src/operations/data/restore.ts';
import { readStoredRun, runFoldersIn } from '../../src/operations/data/stored-runs.ts';
import { codeIn } from '../../src/program/code.ts';
import { replay } from '../../src/replay/replay.ts';
import { rootOf } from '../../src/runtime/addresses.ts';
import { FORMAT } from '../../src/runtime/entry.ts';
import { findRun } from '../../src/runtime/runs.ts';
import { readOutput } from '../../src/views/results.ts';
import { workspaceAt } from '../../src/views/workspaces.ts';
import { Snapshots } from '../../src/workspace/snapshot/snapshots.ts';
import { Harness } from '../runtime/harness.ts';
import { bytesIn } from '../snapshot/fixtures.ts';
import { script, toolsOf } from './stored/story.mjs';
import { approveToTheEnd } from './tools.ts';

const STORED = join(import.meta.dirname, 'stored');
const files = readdirSync(STORED).filter((name) => name.endsWith('.tar.gz'));

it('has stored runs of the present format: `node scripts/make-stored-runs.mjs` makes them', () => {
  expect(files).toContain(`format-${FORMAT}.tar.gz`);
});

describe.concurrent.each(files)('the runs in %s', (file) => {
  it.for(['home', 'store'])('are opened and finished from the %s', async (source, test) => {
    const harness = await Harness.open(undefined, script);
    execFileSync('tar', [
      '-xzf',
      join(STORED, file),
      '-C',
      harness.dir,
      'store',
      ...(source === 'home' ? ['troupe.db'] : []),
    ]);
    const settings = readSettings({}, { home: harness.dir });
    const storage = (harness.storage = await openStorage(settings, { create: true }));
    test.onTestFinished(() => storage.close().then(() => harness.close()));
    for (const folder of source === 'store' ? runFoldersIn(await storage.store.list('runs/')) : [])
      await restoreRun(storage, await readStoredRun(storage, folder), 'a folder');
    test.expect((await collectGarbage(storage, { olderThanMs: Infinity, graceMs: 0 })).unknown).toEqual([]);

    /** Resolves to the calls that it took. */
    async function finish(id, goOn) {
      const calls = [];
      const code = codeIn(toolsOf(tool, (name, order) => calls.push(`${name} ${order}`)));
      const run = await findRun(storage, id);
      harness.run = (await goOn(storage, run)) ?? run;
      const { env } = harness.model;
      const models = new Models(env);
      const agentHost = await startAgentHost(
        storage,
        { slots: 5, settings, env, models, equip: () => ({ code }) },
        run.queue,
      );
      await approveToTheEnd(test, harness).finally(() =>
        agentHost.drain({ modelPatienceMs: 0 }).then(() => models.close()),
      );
      test.expect((await replay(storage, await findRun(storage, id))).difference).toBeUndefined();
      return calls.sort();
    }
    const outputs = async () => (await harness.rows()).map(({ output }) => output);

    const { snapshot } = await workspaceAt(storage, rootOf('finished'));
    test.expect(await readOutput(storage, await findRun(storage, 'finished'))).toBe('written');
    test.expect(`${await bytesIn(await new Snapshots(storage.store).read(snapshot, 'note'))}`).toBe('noted\n');

    test.expect(await finish('archived', retry)).toEqual(['charge b', 'quote b']);
    test.expect(await outputs()).toEqual(['settled a', 'settled b', 'settled c']);

    test.expect(await finish('waiting', resume)).toEqual(['refund a', 'refund b', 'refund c']);
    test.expect(await outputs()).toEqual(['refunded a', 'refunded b', 'refunded c']);

    // It was killed in `charge b`, which is not made again, and in `quote hired`, which is.
    test.expect(await finish('killed', resume)).toEqual(['charge c', 'charge hired', 'quote c', 'quote hired']);
    test.expect((await harness.figures()).counts).toMatchObject({ done: 3, unknownOutcomes: 1 });
    test.expect(await readOutput(storage, harness.run)).toBe('report');
  });
});
