/** A write that finds storage full pauses its run, and waits, so that the result which it holds is not lost. */

import { setTimeout as sleep } from 'node:timers/promises';
import { realSignal, type Signal } from '../abort.ts';
import { isFull } from '../errors.ts';
import type { ActiveRun } from './active-run.ts';

const RETRY_MS = 500;
/** On one machine the process is someone's command, which should end. A worker waits for as long as it takes. */
const EMBEDDED_PATIENCE_MS = 20_000;
const WARN_EVERY_MS = 60_000;

const warnedAt = new WeakMap<ActiveRun['storage'], number>();

export async function whenThereIsRoom<Result>(activeRun: ActiveRun, write: () => Promise<Result>, signal?: Signal) {
  const { storage, marks, run } = activeRun;
  for (let since: number | undefined; ; await sleep(RETRY_MS, undefined, { signal: signal && realSignal(signal) })) {
    try {
      return await write();
    } catch (error) {
      if (!isFull(error)) throw error;
      if (Date.now() - (warnedAt.get(storage) ?? 0) >= WARN_EVERY_MS) {
        warnedAt.set(storage, Date.now());
        storage.warn(`Waiting for room. ${error.message}`);
      }
      // Only once, so that a slow waiter does not pause the run again after a person has resumed it.
      if (since === undefined) await marks.set(run.id, { status: 'paused', reason: error.message }).catch(() => {});
      since ??= Date.now();
      if (storage.backend.peers.areEmbedded && Date.now() - since >= EMBEDDED_PATIENCE_MS) throw error;
    }
  }
}
