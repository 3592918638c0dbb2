/** `npm run bench -- --help`. The method is in docs/performance.md. */
import { mkdirSync, statfsSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../src/errors.ts';
import { type Goal, goalTable } from './harness/figures.ts';
import { readFlags } from './harness/flags.ts';
import { Model } from './harness/model.ts';
import type { Scenario } from './harness/scenario.ts';
import { atOnce, embedded, longRun, onNats, peers } from './scenarios/comparisons.ts';
import { costs } from './scenarios/costs.ts';
import { items } from './scenarios/items.ts';
import { startUp } from './scenarios/start-up.ts';
import { takeover } from './scenarios/takeover.ts';
import { waiting } from './scenarios/waiting.ts';
import { workers } from './scenarios/workers.ts';

const SCENARIOS = {
  embedded,
  nats: onNats,
  'long-run': longRun,
  'at-once': atOnce,
  items,
  waiting,
  workers,
  takeover,
  costs,
  'start-up': startUp,
  snapshot: async (options) => (await import('./scenarios/sandboxes.ts')).snapshot(options),
  sandboxes: async (options) => (await import('./scenarios/sandboxes.ts')).sandboxes(options),
  age: async (options) => (await import('./scenarios/age.ts')).age(options),
  peers,
} satisfies Record<string, Scenario>;
type Name = keyof typeof SCENARIOS;

const { names, scale, rounds, sides, out } = readFlags(Object.keys(SCENARIOS) as Name[]);
// An exit, unlike the signal's default, ends the processes that were started.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
mkdirSync(out, { recursive: true });

const TMPFS = 0x01021994;
const aboutSyncs =
  statfsSync(tmpdir()).type === TMPFS ? [`**${tmpdir()} is in memory, so syncs are free. Set TMPDIR to a disk.**`] : [];

async function runScenario(name: Name): Promise<Goal[]> {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;
  const setting = `\`${name}\` at scale ${scale}, rounds: ${rounds}. ${machine}, load ${loadavg()[0]} before.`;
  const scaled = (size: number, least = 1) => Math.max(least, Math.round(size * scale));
  const model = await Model.start();
  const options = { model, rounds, scaled, sides };
  const report = await SCENARIOS[name](options).finally(() => model.stop());

  // With `--sides`, a goal's sides may not have run.
  const goals = report.goals.filter(({ values }) => values.length > 0);
  const parts = [
    `## ${report.title}`,
    setting,
    ...aboutSyncs,
    report.text,
    goals.length > 0 ? goalTable(goals, scale === 1) : [],
  ];
  const markdown = `${parts.flat().join('\n\n')}\n`;
  console.log(markdown);
  writeFileSync(join(out, `${name}.md`), markdown);
  if (report.svg) writeFileSync(join(out, `${name}.svg`), report.svg);
  return goals.map((goal) => ({ ...goal, what: `\`${name}\`: ${goal.what}` }));
}

const goals: Goal[] = [];
for (const name of names) {
  console.error(name);
  try {
    goals.push(...(await runScenario(name)));
  } catch (error) {
    console.error(`${name} FAILED: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
if (names.length > 1 && goals.length > 0) console.log(`## Goals\n\n${goalTable(goals, scale === 1)}\n`);
console.error(`The tables and charts are in ${out}.`);
