import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { openStorage } from '../../src/environment/open-storage.ts';
import { readSettings } from '../../src/environment/settings.ts';
import { needsOf } from '../../src/fleet/needs.ts';
import { submit } from '../../src/fleet/submission.ts';
import { startWorker } from '../../src/fleet/worker.ts';
import { codeIn } from '../../src/program/code.ts';
import { signatureOf } from '../../src/program/signatures.ts';
import { replay } from '../../src/replay/replay.ts';
import { scanEntries } from '../../src/runtime/journal.ts';
import { findRun } from '../../src/runtime/runs.ts';
import { describeStore } from '../../src/store/location.ts';
import { startModelServer } from '../../src/testing/index.ts';
import { readRows } from '../../src/views/results.ts';
import { RunView } from '../../src/views/status.ts';
import { hasNats, startNats } from '../servers/nats.ts';
import { isThorough } from '../sweep.ts';

export const SOON = { timeout: 90_000, interval: 60 };

export async function all(iterable) {
  const values = [];
  for await (const value of iterable) values.push(value);
  return values;
}

/** A `map` of the agent `clerk` over the items. */
export function mapPlan({ items, tools = {}, concurrency = 10, clerk = {}, agents = {} }) {
  const base = {
    model: 'scripted',
    tools: Object.keys(tools),
    handoffs: [],
    maxTurns: 50,
    toolConcurrency: 16,
    modelSettings: {},
  };
  const others = Object.entries(agents).map(([name, agent]) => [name, { ...base, ...agent }]);
  async function* read() {
    for (const item of items) yield { key: item, item };
  }
  return {
    name: 'test',
    input: '',
    providers: {},
    tools: Object.fromEntries([...codeIn(tools).tools].map(([name, tool]) => [name, signatureOf(tool)])),
    agents: { clerk: { ...base, ...clerk }, ...Object.fromEntries(others) },
    root: { kind: 'map', items: { read }, input: '{{item}}', concurrency, child: { kind: 'agent', agent: 'clerk' } },
  };
}

/** One run's own storage and model, with workers in this process. */
export class Harness {
  #cleanups = [];

  static async open(natsUrl, script) {
    const harness = new Harness();
    harness.dir = mkdtempSync(join(tmpdir(), 'troupe-test-'));
    harness.#cleanups.push(() => rmSync(harness.dir, { recursive: true, force: true }));
    const place = { home: join(harness.dir, 'home'), store: join(harness.dir, 'store') };
    harness.settings = readSettings({}, { ...place, natsUrl, namespace: randomUUID().slice(0, 8) });
    harness.model = await startModelServer(script);
    harness.#cleanups.push(() => harness.model.close());
    harness.storage = await harness.#openStorage();
    return harness;
  }

  async submit(plan) {
    this.run = await submit(this.storage, plan, { needs: needsOf(plan, describeStore(this.settings.store)) });
  }

  /** `meddle` may wrap parts of the worker's storage before it starts. */
  async worker({ tools = {}, slots = 10, meddle = (_storage) => {}, ...rest } = {}) {
    const storage = await this.#openStorage();
    meddle(storage);
    const options = { settings: this.settings, modules: [codeIn(tools)], env: this.model.env, slots, allowedKeys: [] };
    const worker = await startWorker(storage, { ...options, ...rest });
    let stopping;
    const stop = () => (stopping ??= worker.drain({ modelPatienceMs: 0 }).then(() => storage.close()));
    this.#cleanups.push(stop);
    return { ...worker, storage, stop };
  }

  standing = () => new RunView(this.storage, this.run).standing();
  figures = () => new RunView(this.storage, this.run).figures();
  rows = () => all(readRows(this.storage, this.run));
  entries = () => all(scanEntries(this.storage, this.run.id));

  async reaches(status, check = expect) {
    let standing;
    const isThere = async () => (standing = await this.standing()).status === status || standing.hasEnded;
    await check.poll(isThere, SOON).toBe(true);
    check(standing.status, standing.reason ?? undefined).toBe(status);
  }

  async close() {
    // Whatever a test has made of a run, its journal must replay. One that cannot be read was made so on purpose.
    const isChecked = isThorough && this.run && this.#cleanups.length > 0;
    const replayed = isChecked && (await this.#replay().catch((error) => void expect(error.code).toBeTypeOf('string')));
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
    expect(replayed?.difference).toBeUndefined();
  }

  async #replay() {
    const run = await findRun(this.storage, this.run.id);
    return run && replay(this.storage, run);
  }

  async #openStorage() {
    const storage = await openStorage(this.settings, { create: true });
    this.#cleanups.push(() => storage.close());
    return storage;
  }
}

/** Declares the same tests for SQLite and for NATS. `open(test, script)` gives a harness that closes with the test. */
export function onBothBackends(declare) {
  const opener = (url) => async (test, script) => {
    const harness = await Harness.open(url(), script);
    test.onTestFinished(() => harness.close());
    return harness;
  };
  describe('on SQLite', () =>
    declare(
      opener(() => undefined),
      false,
    ));
  describe.skipIf(!hasNats)('on NATS', () => {
    let nats;
    beforeAll(async () => {
      nats = await startNats();
    });
    afterAll(() => nats.stop());
    declare(
      opener(() => nats.url),
      true,
    );
  });
}
