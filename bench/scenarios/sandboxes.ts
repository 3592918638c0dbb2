/** Local sandboxes and their snapshots, through the sandbox port and with no agent. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { delimiter, dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { openSandboxBackend } from '../../dist/src/sandbox/backends.js';
import type { Sandbox } from '../../dist/src/sandbox/sandbox.js';
import type { Entries } from '../../dist/src/sandbox/tree.js';
import { storeOver } from '../../dist/src/store/driver.js';
import { openFolder } from '../../dist/src/store/folder.js';
import { readFolder } from '../../dist/src/workspace/snapshot/host-folder.js';
import { Snapshots } from '../../dist/src/workspace/snapshot/snapshots.js';
import { bubblewrap } from '../../test/servers/programs.ts';
import { bytes, count, median, milliseconds, spread, table } from '../harness/figures.ts';
import type { Scenario } from '../harness/scenario.ts';
import { obtain } from '../harness/servers.ts';
import { inBench, Trial } from '../harness/trial.ts';
import { sum } from '../harness/usage.ts';

/** `script` puts `$LINE` into the file at `path`. */
interface Edit {
  step: string;
  path: string;
  script: string;
}

const ADD_LINE: Edit = { step: 'Snapshot, one line added', path: 'notes', script: 'echo "$LINE" >> notes' };
const INSERT_LINE: Edit = {
  step: 'Snapshot, one line inserted in the large file',
  path: 'large',
  script: '{ head -c 500000 large; echo "$LINE"; tail -c +500001 large; } > next; mv next large',
};

/** Steps that all the sandboxes take at the same moment, each shown under its name over all its rounds. */
class Steps {
  readonly rows = new Map<string, { times: number[]; walls: number[]; stored: number }>();
  readonly sizes = new Map<string, number>();

  async take<Subject, Result>(name: string, subjects: Subject[], action: (subject: Subject) => Promise<Result>) {
    const row = this.rows.get(name) ?? { times: [], walls: [], stored: 0 };
    this.rows.set(name, row);
    const [before, began] = [sum([...this.sizes.values()]), performance.now()];
    const results = await Promise.all(
      subjects.map((subject) => action(subject).finally(() => row.times.push(performance.now() - began))),
    );
    row.walls.push(performance.now() - began);
    row.stored += sum([...this.sizes.values()]) - before;
    return results;
  }

  table(): string {
    const rows = [...this.rows].map(([name, { times, walls, stored }]) => [
      name,
      milliseconds(median(times)),
      spread(walls, milliseconds),
      bytes(stored / times.length),
    ]);
    return table(['Step', 'Median for one', 'Until all are done', 'Stored for one'], rows);
  }
}

async function run(sandbox: Sandbox, script: string): Promise<void> {
  const { output, exited } = await sandbox.start({ run: script });
  const said = await text(output);
  assert.equal(await exited, 0, said);
}

function measure(howMany: number, entries: Entries, edits: Edit[], rounds: number) {
  return Trial.run({}, async ({ folder }) => {
    const steps = new Steps();
    const store = storeOver(openFolder(folder));
    const snapshots = new Snapshots({
      ...store,
      put(key, value) {
        steps.sizes.set(key, value.length);
        return store.put(key, value);
      },
    });
    const PATH = dirname(await obtain(bubblewrap)) + delimiter + process.env.PATH;
    const backend = await openSandboxBackend('local', { env: { PATH } });
    try {
      const [base = ''] = await steps.take('Store the files', [entries], (all) => snapshots.build(all));
      const sandboxes = await steps.take('Start', Array(howMany).fill({}), (spec) => backend.create(spec));
      const snapshotAll = (step: string) => steps.take(step, sandboxes, (sandbox) => snapshots.take(sandbox));
      await steps.take('Restore', sandboxes, (sandbox) => snapshots.restore(base, sandbox));
      for (let round = 0; round < rounds; round++) {
        await steps.take('Command (`true`)', sandboxes, (sandbox) => run(sandbox, 'true'));
        assert.deepEqual(await snapshotAll('Snapshot, nothing changed'), Array(howMany).fill(base));
      }
      for (const { step, path, script } of edits) {
        for (let round = 0; round < rounds; round++) {
          await Promise.all(sandboxes.map((sandbox, at) => run(sandbox, `LINE='edit ${round} by ${at}'; ${script}`)));
          for (const [at, reference] of (await snapshotAll(step)).entries()) {
            const content = await snapshots.read(reference, path);
            assert.ok(content && (await text(content)).includes(`edit ${round} by ${at}\n`));
          }
        }
      }
      await steps.take('Destroy', sandboxes, (sandbox) => sandbox.destroy());
      const sizes = (await snapshots.list(base)).flatMap((entry) => (entry.type === 'file' ? entry.size : []));
      return { steps, workspace: `${count(sizes.length)} files and ${bytes(sum(sizes))}` };
    } finally {
      await backend.close();
    }
  });
}

/** Half of the bytes are in one file. None of them compress. */
function* largeWorkspace(files: number, size: number) {
  const file = (path: string, size: number) =>
    ({ type: 'file', path, mode: 0o644, size, content: [randomBytes(size)] }) as const;
  yield file('large', Math.floor(size / 2));
  for (let at = 1; at < files; at++) yield file(`${at % 100}/${at}`, Math.floor(size / 2 / files));
}

export const snapshot: Scenario = async ({ rounds, scaled }) => {
  const entries = largeWorkspace(scaled(10_000), scaled(200e6));
  const { steps, workspace } = await measure(1, entries, [ADD_LINE, INSERT_LINE], 3 * rounds);
  const values = steps.rows.get(ADD_LINE.step)?.times ?? [];
  return {
    title: `One sandbox with ${workspace}`,
    text: steps.table(),
    goals: [
      {
        what: 'What its snapshot adds to a command that changes one small file',
        values,
        unit: milliseconds,
        atMost: 100,
      },
    ],
  };
};

export const sandboxes: Scenario = async ({ rounds, scaled }) => {
  const howMany = scaled(100);
  const { steps, workspace } = await measure(howMany, readFolder(inBench('../node_modules/zod')), [ADD_LINE], rounds);
  return { title: `${howMany} sandboxes at once, each with ${workspace}`, text: steps.table(), goals: [] };
};
