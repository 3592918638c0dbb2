import type { AnyStateMachine } from 'xstate';
import type { JournalItem } from '../../machines/journal-items.ts';
import type { Outcome } from '../../machines/outcome.ts';
import type { Again, Post, Work } from '../../machines/protocol.ts';
import type { Signal } from '../abort.ts';
import type { ActorEvent, ActorKind, Entry } from './entry.ts';
import type { History } from './history.ts';
import type { Letter, Start } from './messages.ts';

/** How a piece of work ended: an event for the machine, and what it adds to the conversation. */
export interface Result {
  event: ActorEvent;
  items?: JournalItem[];
}

/** One actor's machine, and the code behind its effects. The runtime knows nothing else of agents or strategies. */
export interface Role {
  readonly machine: AnyStateMachine;
  readonly input: unknown;
  /** What a new actor's conversation has already, after its input. */
  readonly firstItems?: JournalItem[];
  /** Absent in a role that only supervises. */
  readonly executor?: Executor;
  /** What the child with that index starts from. Rejects with `Unfit` if the data at hand cannot make one. */
  child?(index: number, committed: CommittedState): Promise<Start>;
  study?(topic: string, committed: CommittedState): Promise<Result>;
  /** The letter to its parent for a lead's call. */
  consult?(post: Extract<Post, { type: 'consult' }>): Letter;
}

/** An actor as of its latest commit. */
export interface CommittedState {
  context: unknown;
  seq: number;
}

export interface Executor {
  /** Is told each addition to the conversation. */
  record(items: readonly JournalItem[]): void;
  /** What a person's message adds, or `undefined` if it has been heard before. */
  hear(message: Extract<Letter, { type: 'message' }>): Result | undefined;
  /** What its machine is told when it is called back. `outcome` is how it had ended. */
  comeBack(again: Again, outcome: Outcome): Result;
  /** What its machine is told when it is cancelled, with that work cut off. */
  cancel(cutOff: Work[]): Result;
  /** The activation is over, and its effects have been aborted. */
  leave?(): void;
  /** If the entry just committed is a good place to start reading from: JSON that stands for all the items up to it. */
  save?(entry: Entry): unknown;
  /** Is told of each entry that this activation commits, before its effects start. Never throws. */
  witness(entry: Entry): void;
  /**
   * Failures of models, tools and users' callbacks are results. It rejects only when aborted, or for a fault of this
   * process or its storage. With no result, the work stays pending.
   */
  perform(work: Work, signal: Signal): Promise<Result | undefined>;
  /** What becomes of work that a lost worker may have begun: a result in its place, or `undefined` to run it again. */
  recover(work: Work): Result | undefined;
}

/** A run's plan, joined with this process's code. */
export interface Program {
  kindOf(start: Start): ActorKind;
  /** The queue whose hosts may do an actor's work, given its context if it has begun. Without this, the run's own. */
  queueOf?: ((start: Start, context?: unknown) => string) | undefined;
  roleOf(actor: string, start: Start, history: History | undefined): Role;
}
