import type { Address } from '../backend/backend.ts';
import { messageOf } from '../errors.ts';
import type { ActiveRun } from './active-run.ts';
import { ROOT } from './addresses.ts';
import { asksPerson, listAsAsking } from './asking.ts';
import { announceCommit } from './broadcasts.ts';
import { logCommit } from './commit-log.ts';
import { type ActorKind, type Entry, FORMAT, isSupervisor } from './entry.ts';
import { whenThereIsRoom } from './full-storage.ts';
import type { GatedActor } from './gated-actor.ts';
import { HEAD_INTERVAL, type History, saveHead, weightOf } from './history.ts';
import { appendEntry } from './journal.ts';
import { confirmFirstEntry } from './journal-location.ts';
import type { Start } from './messages.ts';

/** Appends to one actor's journal, each entry on condition that no one else has written since the last. */
export class Writer {
  readonly #activeRun: ActiveRun;
  readonly #address: Address;
  readonly #start: Start;
  readonly #kind: ActorKind;
  readonly life: Entry['life'];
  #isStartStored: boolean;
  #position: number;
  #seq: number;
  #headSeq: number;
  /** Of the entries since the head. */
  #weight: number;
  #isInDoubt = false;
  /** Who holds the actor, according to the journal. `none` before the first entry too. */
  #holder: 'us' | 'another' | 'none';

  constructor(activeRun: ActiveRun, address: Address, start: Start, history: History | undefined) {
    this.#activeRun = activeRun;
    this.#address = address;
    this.#start = start;
    this.#kind = activeRun.program.kindOf(start);
    this.#isStartStored = start === history?.start;
    const born = start.again && { number: start.again.life, reported: history?.entry.context.tally };
    this.life = this.#isStartStored ? history?.entry.life : born;
    this.#position = history?.position ?? 0;
    this.#seq = history?.entry.seq ?? 0;
    this.#headSeq = history?.headSeq ?? 0;
    this.#weight = history?.weight ?? 0;
    this.#holder = history?.entry.held ? 'another' : 'none';
  }

  get seq(): number {
    return this.#seq;
  }

  get holds(): boolean {
    return this.#holder === 'us';
  }

  /** Whether the journal already says that we hold the actor, or that no one does. */
  says(holds: boolean): boolean {
    return !this.#isInDoubt && this.#seq > 0 && this.#holder === (holds ? 'us' : 'none');
  }

  /** What the journal says is no longer taken for granted, until the next commit. */
  doubt(): void {
    this.#isInDoubt = this.holds;
  }

  /** Stores what has changed in the actor. Resolves to `undefined` if another writer came first. */
  async commit(
    actor: GatedActor,
    { holds, cursor, crashes }: { holds: boolean; cursor: number } & Pick<Entry, 'crashes'>,
  ): Promise<Entry | undefined> {
    const { storage, checkpoints, run, log } = this.#activeRun;
    const entry: Entry = {
      v: FORMAT,
      seq: this.#seq + 1,
      at: Date.now(),
      kind: this.#kind,
      by: storage.backend.peers.self,
      held: holds || undefined,
      start: this.#isStartStored ? undefined : this.#start,
      life: this.life,
      crashes,
      cursor: cursor || undefined,
      ...actor.takeChanges(),
    };
    this.#isInDoubt = false;
    const position = await whenThereIsRoom(this.#activeRun, async () => {
      if (asksPerson(run, entry)) await listAsAsking(storage, run);
      return appendEntry(storage, this.#address, this.#position, entry);
    });
    if (position === undefined) return undefined;
    if (this.#position === 0 && !(await confirmFirstEntry(storage, run, this.#address, position))) return undefined;

    this.#position = position;
    this.#seq = entry.seq;
    this.#weight += weightOf(entry);
    this.#isStartStored = true;
    this.#holder = holds ? 'us' : 'none';
    checkpoints.touch(run);
    this.#activeRun.onStored?.(run, position);
    if (run.plan.root.kind === 'agent' || (!holds && this.#address.actor === ROOT)) announceCommit(storage, run);
    this.#saveHeadIfDue(entry, actor);
    logCommit(log, this.#address, entry);
    return entry;
  }

  /**
   * The more is pending the rarer the heads, so that their bytes stay linear in the journal's. One is due sooner when
   * the actor is let go, since only then is it sure to be read.
   */
  #saveHeadIfDue(entry: Entry, actor: GatedActor): void {
    const { pending } = actor;
    const dueAt = entry.held ? 2 * pending.size : pending.size / 8;
    if (entry.seq - this.#headSeq < HEAD_INTERVAL || this.#weight < dueAt) return;
    const saved = actor.save(entry);
    if (!saved && !isSupervisor(entry.kind)) return;
    const { storage, run, log } = this.#activeRun;
    this.#headSeq = entry.seq;
    this.#weight = 0;
    saveHead(storage, run, this.#address.actor, {
      v: FORMAT,
      position: this.#position,
      entry,
      start: this.#start,
      saved,
      pending: [...pending.others(), ...pending.children()],
    }).catch((error: unknown) => log.warn({ ...this.#address, error: messageOf(error) }, 'could not save a head'));
  }
}
