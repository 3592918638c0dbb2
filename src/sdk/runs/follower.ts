import { Bell } from '../../runtime/bell.ts';
import { listen } from '../../runtime/broadcasts.ts';
import { scanEntries } from '../../runtime/journal.ts';
import type { Run } from '../../runtime/runs.ts';
import type { Storage } from '../../runtime/storage.ts';
import { RunView, type Standing } from '../../views/status.ts';
import type { RunRecord } from '../results/record.ts';
import type { Narrator } from './narrator.ts';

/** Broadcasts are only hints, and on SQLite they do not leave their process. */
const POLL_MS = { first: 25, last: 250 };
/** For a run whose every commit is announced in this process, which may host thousands of them. */
const ANNOUNCED_POLL_MS = { first: 1000, last: 1000 };

/** Keeps a record up to date with its run, wherever that is being worked on. */
export class Follower {
  readonly #storage: Storage;
  readonly #run: Run;
  readonly #record: RunRecord;
  readonly #narrator: Narrator | undefined;
  readonly #bell = new Bell();
  #position = 0;
  #hasMoved = true;

  /** With a narrator it reads entries as they come. Without, it reads them once the run has stopped. */
  constructor(storage: Storage, run: Run, record: RunRecord, narrator?: Narrator) {
    this.#storage = storage;
    this.#run = run;
    this.#record = record;
    this.#narrator = narrator;
  }

  /** Has it look for pieces that the narrator has been given. */
  readonly stir = this.#bell.ring;

  /** Resolves once `isOver` says so, or to `undefined` once the signal is aborted. */
  async until(
    isOver: (standing: Standing) => boolean,
    signal?: AbortSignal,
    { isAnnounced = false } = {},
  ): Promise<Standing | undefined> {
    const { first, last } = isAnnounced ? ANNOUNCED_POLL_MS : POLL_MS;
    const view = new RunView(this.#storage, this.#run);
    const stopListening = listen(this.#storage, this.#run, (speech) => {
      if (speech && !this.#narrator) return;
      if (speech) this.#narrator?.hearText(speech);
      else this.#hasMoved = true;
      this.#bell.ring();
    });
    signal?.addEventListener('abort', this.#bell.ring);
    try {
      for (let [pause, pollAt] = [first, 0]; !signal?.aborted; await this.#bell.wait(pollAt)) {
        const isBehind = this.#narrator?.flush();
        if (!isBehind && !this.#hasMoved && Date.now() < pollAt) continue;
        this.#hasMoved = false;
        const standing = await view.standing();
        if (this.#narrator || isOver(standing)) await this.catchUp();
        if (isOver(standing)) return standing;
        pause = Math.min(last, pause * 2);
        pollAt = Date.now() + pause;
      }
      return undefined;
    } finally {
      signal?.removeEventListener('abort', this.#bell.ring);
      stopListening();
    }
  }

  /** Entries that the record has already, from a saved state, are passed over. */
  async catchUp(): Promise<void> {
    if (!this.#narrator && this.#run.plan.root.kind !== 'agent') return;
    for await (const { actor, entry, position } of scanEntries(this.#storage, this.#run.id, this.#position)) {
      this.#position = position;
      if (entry.seq > this.#record.seqOf(actor)) (this.#narrator ?? this.#record).add(actor, entry);
    }
    this.#narrator?.flush();
  }
}
