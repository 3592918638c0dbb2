/**
 * The calls of one turn, which move in parallel. A statechart has a fixed set of regions and a turn has any number of
 * calls, so their states are data. `tool-calls.ts` has the transitions.
 *
 *     screening ─► queued ─► running ──────────────────────────► finished
 *      ▲     │        └────► delegated ⇄ blocked ─► answering ─►
 *      │     │        │         (an agent as a tool)   ▲
 *      │     ▼        └────► consulting (its team) ────┤
 *      └─ awaiting (a person) ─► expiring ─────────────┘
 *            ▲
 *            └── running, when a crash leaves the outcome unknown
 *
 * Calls that use the sandbox go through all that one at a time, in the model's order, and are `behind` until their turn.
 */

import type { Failure } from './outcome.ts';
import type { AskKind } from './protocol.ts';

export type CallState =
  | 'behind'
  | 'screening'
  | 'awaiting'
  | 'expiring'
  | 'queued'
  | 'running'
  | 'delegated'
  | 'blocked'
  | 'consulting'
  | 'answering';

interface Ask {
  kind: AskKind;
  /** How many times a person has been asked about this call, this time included. */
  ask: number;
  expiresAt?: number;
}

export interface Round {
  /** The calls that have no result yet, by number. */
  open: Record<number, CallState>;
  /** The most that run at once. */
  width: number;
  /** The latest thing that a person was asked about each call. */
  asks?: Record<number, Ask>;
  /** The calls that use the sandbox. Each begins from the committed snapshot of the one before. */
  line?: number[];
  /** The calls that an agent carries out. */
  errands?: number[];
  /** The calls that a lead puts to its supervisor, one at a time. */
  consults?: number[];
  /** The call that hands over to another agent, once the others have finished. */
  handoff?: number;
  /** Whether the results may be the agent's answer. */
  weighs?: true;
  /** The latest mistake, for as long as every result has been one. `null` once a result was not. */
  mistake?: string | null;
  /** The loop that it is stuck in, for as long as every result has been part of one. `null` once a result was not. */
  loop?: string | null;
  /** Ends the agent, once the calls that have begun have finished. */
  fatal?: Failure;
}

export const callsIn = (round: Round, ...states: CallState[]): number[] =>
  Object.keys(round.open)
    .map(Number)
    .filter((call) => states.some((state) => state === round.open[call]));

export const isFinished = (round: Round): boolean => Object.keys(round.open).length === 0;

/** What a person has to see to, if nothing in the round can move without one. `child`: only its children ask. */
export function waitsFor(round: Round): AskKind | 'child' | undefined {
  const states = Object.values(round.open).filter((state) => state !== 'behind');
  if (states.length === 0 || states.some((state) => state !== 'awaiting' && state !== 'blocked')) return undefined;
  const [first] = callsIn(round, 'awaiting');
  return first === undefined ? 'child' : round.asks?.[first]?.kind;
}
