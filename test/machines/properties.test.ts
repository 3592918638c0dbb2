import fc from 'fast-check';
import { expect, it } from 'vitest';
import { agentMachine } from '../../machines/agent.ts';
import { MAX_ATTEMPTS, MAX_MISTAKES } from '../../machines/agent-limits.ts';
import { retryDelay } from '../../src/agent/turn/faults.ts';
import { GatedActor } from '../../src/runtime/gated-actor.ts';
import { map } from '../../supervisors/map.ts';
import { movesOf, play } from './world.ts';

const SEEDED = { seed: 1, numRuns: 200 };
const choices = fc.array(fc.nat(), { minLength: 200, maxLength: 200 });

/** Takes the chosen moves, other than those left out, and yields what each would commit. */
function* walk(actor, picks, leftOut) {
  yield actor.takeChanges();
  for (const pick of picks) {
    const moves = movesOf(actor).filter(({ event }) => !leftOut.includes(event.type));
    if (moves.length === 0) return;
    play(actor, moves[pick % moves.length]);
    yield actor.takeChanges();
  }
}

const agent = (maxTurns, more = {}) =>
  new GatedActor({ machine: agentMachine, input: { agent: 'first', maxTurns, ...more } });
const repeat = (actor, type, matches = (_event) => true) => {
  let times = 0;
  for (let move; (move = movesOf(actor).find(({ event }) => event.type === type && matches(event))); times++) {
    play(actor, move);
    const timer = movesOf(actor).find(({ event }) => event.type === 'timer.fired');
    if (timer) play(actor, timer);
    if (times > 100) break;
  }
  return times;
};

it('a map starts each item once, never beyond its window, and counts every outcome', () => {
  fc.assert(
    fc.property(fc.nat(12), fc.integer({ min: 1, max: 5 }), choices, (total, concurrency, picks) => {
      const actor = new GatedActor({
        machine: map.machine,
        input: { total, concurrency, acceptsGaps: true, policy: {}, yields: 'rows' },
      });
      const spawned = [];
      let last;
      for (last of walk(actor, picks, ['cancel'])) {
        const spawns = (last.started ?? []).filter(({ type }) => type === 'spawn');
        spawned.push(...spawns.map(({ index }) => index));
        const working = actor.pending.children().filter(({ waiting }) => !waiting).length;
        if (spawns.length > 0) expect(working).toBeLessThanOrEqual(concurrency);
        if (spawned.length < total) expect(working).toBeGreaterThanOrEqual(concurrency);
      }
      expect(spawned).toEqual([...Array(total).keys()]);
      expect([actor.hasEnded, last.context.done + last.context.failed]).toEqual([true, total]);
    }),
    SEEDED,
  );
});

it('a map counts a report once, and not after a later one', () => {
  const actor = new GatedActor({
    machine: map.machine,
    input: { total: 2, concurrency: 2, acceptsGaps: true, policy: {}, yields: 'rows' },
  });
  const ended = { status: 'ended', outcome: { status: 'done', output: 1 }, tally: { requests: 1 } };
  const reports = [
    [3, { status: 'working' }],
    [2, { status: 'waiting' }],
    [4, ended],
    [4, ended],
  ];
  for (const [serial, report] of reports) actor.deliver({ type: 'report', index: 0, serial, report });
  expect(actor.takeChanges().context).toMatchObject({ working: 1, waiting: 0, done: 1, tally: { requests: 1 } });
});

it('an agent keeps to its turns and its width, and runs no call that awaits or lacks approval', () => {
  const endings = ['cancel', 'pause', 'work.failed', 'model.answered', 'model.refused'];
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 12 }), choices, (maxTurns, picks) => {
      const actor = agent(maxTurns, { unguarded: true });
      let uncleared = new Set();
      for (const { events: [event] = [], started = [], context } of walk(actor, picks, endings)) {
        if (event?.type === 'model.called')
          uncleared = new Set(
            Object.keys(event.round.open)
              .filter((call) => event.round.open[call] !== 'queued')
              .map(Number),
          );
        if (event?.type === 'call.cleared') uncleared.delete(event.call);
        expect(started.filter(({ type, call }) => type === 'tool' && uncleared.has(call))).toEqual([]);
        const pending = actor.pending.others().map(({ type }) => type);
        expect(pending.filter((type) => type === 'tool').length).toBeLessThanOrEqual(1);
        if (context.round?.line && 0 in context.round.open) expect(context.round.open[1] ?? 'behind').toBe('behind');
        if (context.unguarded) expect(pending).toEqual(['guard-input']);
        if (pending.includes('model')) expect([context.round, context.turn < maxTurns]).toEqual([undefined, true]);
      }
    }),
    SEEDED,
  );
});

it('an agent that goes straight from its tools to a turn commits what it would by way of `choosing`', () => {
  const roundabout = agentMachine.provide({ guards: { callsLeadToTurn: () => false } });
  const endings = ['cancel', 'pause', 'work.failed', 'model.answered', 'model.refused'];
  // A timer is due by the clock.
  const commitsOf = (actor, picks) =>
    JSON.stringify([...walk(actor, picks, endings)], (key, value) => (key === 'due' ? undefined : value));
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 12 }), choices, (maxTurns, picks) => {
      const other = new GatedActor({ machine: roundabout, input: { agent: 'first', maxTurns } });
      expect(commitsOf(agent(maxTurns), picks)).toBe(commitsOf(other, picks));
    }),
    SEEDED,
  );
});

it('an agent is told of five mistakes running, and fails on the sixth', () => {
  expect(repeat(agent(50), 'model.erred')).toBe(MAX_MISTAKES + 1);
  expect(repeat(agent(50), 'model.called', ({ round }) => round.mistake)).toBe(MAX_MISTAKES + 1);
});

it('an agent gives up on a failing server, halts the run for one that is away, and outlasts throttling', () => {
  const [failing, away, throttled] = [agent(5), agent(5), agent(5)];
  expect([repeat(failing, 'model.failed', ({ outage }) => !outage), failing.hasEnded]).toEqual([MAX_ATTEMPTS, true]);
  expect([repeat(away, 'model.unreachable'), away.isPaused, away.pending.get('halt').status]).toEqual([
    MAX_ATTEMPTS,
    true,
    'failed',
  ]);
  expect([repeat(throttled, 'model.throttled') > 100, throttled.hasEnded]).toEqual([true, false]);
});

it('an agent halts the run once for an outage, and fails alone if it is resumed into the same', () => {
  const actor = agent(5);
  const outage = ({ outage }) => outage;
  expect([repeat(actor, 'model.failed', outage), actor.isPaused]).toEqual([MAX_ATTEMPTS, true]);
  actor.send({ type: 'resume' });
  expect([repeat(actor, 'model.failed', outage), actor.hasEnded]).toEqual([MAX_ATTEMPTS, true]);
});

it('a retry never comes before Retry-After, and backs off with jitter up to a limit', () => {
  const random = fc.double({ min: 0, max: 1, noNaN: true });
  fc.assert(
    fc.property(fc.nat(2000), fc.nat(600_000), random, (attempt, retryAfterMs, jitter) => {
      expect(retryDelay(attempt, retryAfterMs, jitter)).toBeGreaterThanOrEqual(retryAfterMs);
      expect(retryDelay(attempt, undefined, jitter)).toBeLessThanOrEqual(30_000);
      expect(retryDelay(attempt + 1, undefined, jitter)).toBeGreaterThanOrEqual(retryDelay(attempt, undefined, jitter));
      expect(retryDelay(attempt, undefined, 0)).toBeLessThan(retryDelay(attempt, undefined, 1));
    }),
    SEEDED,
  );
});
