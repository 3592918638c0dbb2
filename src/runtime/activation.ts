import { isPost, isWork, type Post, type Work } from '../../machines/protocol.ts';
import type { Signal } from '../abort.ts';
import type { Address } from '../backend/backend.ts';
import type { ActiveRun } from './active-run.ts';
import { Bell } from './bell.ts';
import { Crashes, refusalOf, SET_ASIDE } from './crashes.ts';
import { Effects } from './effects.ts';
import type { Entry } from './entry.ts';
import { whenThereIsRoom } from './full-storage.ts';
import { GatedActor } from './gated-actor.ts';
import type { History } from './history.ts';
import { Mailbox } from './mailbox.ts';
import type { Letter, Start } from './messages.ts';
import { deliverPost } from './posts.ts';
import type { Result, Role } from './role.ts';
import { fireTimers } from './timers.ts';
import { Writer } from './writer.ts';

/** How long a supervisor stays in memory after it last heard something. In a busy run, more is about to come. */
const LINGER_MS = 1000;

/** `wakeAt` is when an idle actor must be looked at again, even if no letter comes. */
export type Departure = { status: 'ended' | 'lost' } | { status: 'idle'; wakeAt: number | undefined };

/** One actor's stay in one process: hear what has happened, commit, act, and again, until it is idle or has ended. */
export class Activation {
  readonly mailbox: Mailbox;
  readonly crashes: Crashes;
  readonly #activeRun: ActiveRun;
  readonly #address: Address;
  readonly #start: Start;
  readonly #role: Role;
  readonly #actor: GatedActor;
  readonly #writer: Writer;
  readonly #effects: Effects;
  readonly #bell = new Bell();
  readonly #cutOff: Work[];
  #last: Entry | undefined;
  #lingerUntil: number | undefined;
  #isDraining = false;
  #fault: { error: unknown } | undefined;

  /** If the history's last entry is held, this takes the actor from that holder. A `start` not its own calls it back. */
  constructor(activeRun: ActiveRun, address: Address, start: Start, history?: History) {
    this.#activeRun = activeRun;
    this.#address = address;
    this.#start = start;
    this.#last = history?.entry;
    this.#role = activeRun.program.roleOf(address.actor, start, history);
    this.#actor = new GatedActor(this.#role, history);
    this.#writer = new Writer(activeRun, address, start, history);
    this.#effects = new Effects(this.#actor.pending, (job, signal) => this.#perform(job, signal), this.#bell.ring);
    this.mailbox = new Mailbox(activeRun, address, history?.entry.cursor ?? 0, this.#bell.ring);
    // The last owner may have begun any pending work, unless the actor was paused.
    this.#cutOff = history?.entry.held && !this.#actor.isPaused ? this.#actor.pending.others().filter(isWork) : [];
    this.crashes = new Crashes(history?.entry, activeRun.storage.backend.peers.self, this.#cutOff);
    if (this.crashes.isSetAside) activeRun.log.error({ ...address }, SET_ASIDE.message);
    if (history && start !== history.start && start.again) this.#actor.comeBack(start.again);
  }

  /** Of the last entry that it has read or written. */
  get seq(): number {
    return this.#writer.seq;
  }

  async run(onCommit: () => void): Promise<Departure> {
    const [actor, writer, mailbox] = [this.#actor, this.#writer, this.mailbox];
    const unwatch = mailbox.watch();
    try {
      for (;;) {
        await this.#hear();
        const holds = this.#wantsToHold();
        // A post that has been stored is no news: its settling rides on the next commit.
        if (actor.hasNews || mailbox.hasUncommitted || !writer.says(holds)) {
          // Letters sent before we held the actor were announced to someone else.
          const isClaim = holds && !writer.holds;
          if (isClaim) mailbox.hint();
          const entry = await writer.commit(actor, { holds, cursor: mailbox.cursor, crashes: this.crashes.count });
          if (!entry) return { status: 'lost' };
          mailbox.commit();
          this.#role.executor?.witness(entry);
          this.#activeRun.onCommit?.(entry, this.#last);
          this.#last = entry;
          onCommit();
          // One of them may cancel it, and then no work should begin.
          if (isClaim) continue;
        }
        if (!holds && this.#fault) throw this.#fault.error;
        if (!holds && !actor.hasEnded) return { status: 'idle', wakeAt: this.#nextVisit() };
        // An ended actor's last posts are never settled. Its wake-up outlasts them, so a crash sends them again.
        if (!holds && !this.#has(isPost)) return { status: 'ended' };
        this.#effects.reconcile({ startWork: this.#mayWork });
        await this.#bell.wait(this.#nextDeadline());
      }
    } finally {
      unwatch();
      this.#effects.abort();
      this.#role.executor?.leave?.();
    }
  }

  /** Has it look at the run's mark again. */
  stir(): void {
    this.#bell.ring();
  }

  /** Has it prove by a commit that it still owns the actor. */
  confirm(): void {
    this.#writer.doubt();
    this.#bell.ring();
  }

  /** Starts no more work, and lets go of the actor once what is running has been committed. */
  drain(): void {
    this.#isDraining = true;
    this.#bell.ring();
  }

  /** While draining: gives up on model calls, or on all work. What was cut off is treated as after a crash. */
  abort(which: 'model' | 'work'): void {
    const aborted = this.#effects.abort(
      (job, hasLanded) => !hasLanded && (which === 'work' ? isWork(job) : job.type === which),
    );
    this.#cutOff.push(...aborted.filter(isWork));
    this.#bell.ring();
  }

  /** After a fault in one piece of work, the rest may finish and the actor is let go, so that any process can take it. */
  #takeResults(): void {
    for (const { job, ...landing } of this.#effects.takeLanded()) {
      if (!('error' in landing)) {
        if (landing.result && isWork(job)) this.crashes.noteEnd(job);
        if (landing.result || isPost(job)) this.#actor.settle(job.id, landing.result);
      } else if (isPost(job)) {
        throw landing.error;
      } else {
        this.#fault ??= landing;
        this.#isDraining = true;
        this.#cutOff.push(job);
      }
    }
  }

  #recover(): void {
    for (const work of this.#cutOff.splice(0)) {
      const result = this.#actor.pending.get(work.id) === work ? this.#role.executor?.recover(work) : undefined;
      if (result) this.#actor.settle(work.id, result);
    }
  }

  async #hear(): Promise<void> {
    const actor = this.#actor;
    const letters = this.mailbox.mayHaveMail && !actor.hasEnded ? await this.mailbox.read() : [];
    this.#takeResults();
    this.#recover();
    for (const letter of letters) this.#deliver(letter);
    if (actor.pending.hasTimerDue(Date.now())) await fireTimers(this.#activeRun, this.#address, actor);
    if (this.#activeRun.marks.get(this.#address.run)) await this.#obeyMark();
    if (actor.hasNews && !this.#role.executor) this.#lingerUntil = Date.now() + LINGER_MS;
    else if (this.#isDraining || Date.now() >= (this.#lingerUntil ?? 0)) this.#lingerUntil = undefined;
  }

  #deliver(letter: Letter): void {
    if (letter.type !== 'cancel') this.#actor.deliver(letter);
    else if ((letter.life ?? Infinity) >= (this.#writer.life?.number ?? 0)) this.#actor.cancel(this.#effects.begun);
  }

  /** Cancelling is at once. Pausing waits for what is in flight. */
  async #obeyMark(): Promise<void> {
    const { marks } = this.#activeRun;
    if (marks.get(this.#address.run)?.status === 'cancelled') return this.#actor.cancel(this.#effects.begun);
    if (!this.#actor.can({ type: 'pause' }) || this.#effects.isWorking) return;
    // Our copy may lag. Pausing for a mark that was lifted would outlast the `resume` letter that we have just read.
    if (await marks.refresh(this.#address.run)) this.#actor.send({ type: 'pause' });
  }

  #wantsToHold(): boolean {
    if (this.#actor.hasEnded) return false;
    if (this.#cutOff.length > 0) return true;
    if (this.#effects.isWorking || this.#has(isPost) || (this.#mayWork && this.#has(isWork))) return true;
    return this.#lingerUntil !== undefined && !this.#isDraining;
  }

  get #mayWork(): boolean {
    const { marks, program, queues } = this.#activeRun;
    if (this.#isDraining || this.#actor.isPaused || marks.get(this.#address.run)) return false;
    // A handoff may have made it another pool's.
    return !program.queueOf || queues.has(program.queueOf(this.#start, this.#actor.context));
  }

  #has(kind: typeof isPost | typeof isWork): boolean {
    return this.#actor.pending.has(kind);
  }

  async #perform(job: Work | Post, signal: Signal): Promise<Result | undefined> {
    const [address, role] = [this.#address, this.#role];
    if (isWork(job)) {
      if (this.crashes.isSetAside) return { event: refusalOf(job) };
      if (!role.executor) throw new Error(`${address.actor} asked for ${job.type} work, and its role does none`);
      return role.executor.perform(job, signal);
    }
    const { pending, context } = this.#actor;
    const { seq, life } = this.#writer;
    const deliver = () => deliverPost(this.#activeRun, { address, role, pending, context, seq, life }, job);
    return whenThereIsRoom(this.#activeRun, deliver, signal);
  }

  #nextDeadline(): number {
    return Math.min(this.#actor.pending.earliestDue() ?? Infinity, this.#lingerUntil ?? Infinity);
  }

  /** Work that was left unstarted is for the next worker, at once. */
  #nextVisit(): number | undefined {
    return this.#has(isWork) && !this.#actor.isPaused ? Date.now() : this.#actor.pending.earliestDue();
  }
}
