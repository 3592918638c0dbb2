/** The agent's guards and actions. `agent.ts` draws the chart with them. */
import { assertEvent, assign, emit, enqueueActions, setup } from 'xstate';
import type { AgentContext, AgentEvent, AgentInput, Receipt } from './agent-events.ts';
import {
  callLoop,
  handoffLoop,
  MAX_ATTEMPTS,
  MAX_MISTAKES,
  MAX_RETURNS,
  MENDABLE,
  outOfTurns,
  RUN_STOPPED,
  tooManyMistakes,
} from './agent-limits.ts';
import { endOfExchange, interruptedAt } from './exchange.ts';
import { FIRST_LEARNER, MAX_CONSOLIDATIONS, NOTES_WAIT } from './learning.ts';
import { type AskKind, keepWaiting, type Order, relay, report, spawn, start, stop, tell } from './protocol.ts';
import { callsIn, isFinished, waitsFor } from './round.ts';
import { addTally, type Tally } from './tally.ts';
import { abandonRound, advanceRound, openRound, type RoundEvent, without } from './tool-calls.ts';

const ROUND_EVENT = /^(call|child|timer)\./;
const isRoundEvent = (event: AgentEvent): event is RoundEvent => ROUND_EVENT.test(event.type);

function spentOn(event: RoundEvent): Partial<Tally> {
  if (event.type === 'child.ended') return event.tally;
  return event.type === 'call.finished' && event.result === 'unknown' ? { unknownOutcomes: 1 } : {};
}

const paidFor = (tally: Tally, { usage, costUsd: usd }: Receipt) =>
  addTally(tally, { ...usage, requests: 1, ...(usd !== undefined && { cost: { usd, requests: 1 } }) });

const attemptOf = ({ retries }: AgentContext) => (retries ? retries.failed + retries.throttled : 0);

const finished = ({ round }: AgentContext) => (round && isFinished(round) ? round : undefined);
const hasChildren = ({ round }: AgentContext) =>
  round !== undefined && callsIn(round, 'delegated', 'blocked').length > 0;

export const agentSetup = setup({
  types: {} as { input: AgentInput; context: AgentContext; events: AgentEvent; emitted: Order; tags: 'paused' },
  guards: {
    sessionIs: ({ context }, stage: AgentContext['session']) => context.session === stage,
    inputIsUnguarded: ({ context }) => context.unguarded === true,
    hasTurnsLeft: ({ context }) => context.turn < context.maxTurns,
    hasAttemptsLeft: ({ context }) => (context.retries?.failed ?? 0) + 1 < MAX_ATTEMPTS,
    looksLikeOutage: ({ context, event }) => 'outage' in event && event.outage === true && !context.halted,
    keepsErring: ({ context }) => context.mistakes >= MAX_MISTAKES,
    hasUncheckedMessages: ({ context }) => context.unchecked !== undefined && context.round === undefined,
    hasUnread: ({ context }) => context.unread !== undefined,
    hasCalls: ({ context }) => context.round !== undefined,
    hasChildren: ({ context }) => hasChildren(context),
    callsWaitFor: ({ context: { round } }, what: AskKind | 'child') => round !== undefined && waitsFor(round) === what,
    callsFinished: ({ context }) => finished(context) !== undefined,
    // The usual case, which `choosing` would decide the same way.
    callsLeadToTurn: ({ context }) =>
      finished(context) !== undefined && context.unchecked === undefined && context.turn < context.maxTurns,
    callsFailed: ({ context }) => finished(context)?.fatal !== undefined,
    callsEndInHandoff: ({ context }) => finished(context)?.handoff !== undefined,
    callsAllErred: ({ context }) => typeof finished(context)?.mistake === 'string',
    callsGoRound: ({ context }) => typeof finished(context)?.loop === 'string',
    callsMayAnswer: ({ context }) => finished(context)?.weighs === true,
    handoffsGoRound: ({ context: { trail = [] } }) =>
      trail.filter((agent) => agent === trail.at(-1)).length > MAX_RETURNS,
    hasAnswer: ({ context }) => context.answer !== undefined,
    answerIsUnguarded: ({ context }) => context.answer?.unguarded === true,
    hasMoreToLearn: ({ context: { learns, agent, turn, learner } }) =>
      learns?.includes(agent) === true && turn > (learner?.turn ?? 0),
    notesWait: ({ context: { learner }, event }) =>
      event.type === 'child.ended' &&
      event.outcome.status === 'done' &&
      event.outcome.output === NOTES_WAIT &&
      (learner?.round ?? 0) < MAX_CONSOLIDATIONS,
    isExpendable: ({ context }) => context.isExpendable === true,
    failsInsteadOfHalting: ({ context }) => context.neverHalts === true && context.failure !== undefined,
    isBetweenExchanges: ({ context }) => context.converses !== undefined && !context.isAnswering,
    isInExchange: ({ context }) => context.converses !== undefined && context.isAnswering === true,
    isClosingExchange: ({ context }) => context.closing !== undefined,
    isInterrupted: ({ context }) => context.interruptedAt !== undefined,
    hasFailure: ({ context }) => context.failure !== undefined,
    failureMayMend: ({ context: { mends, failure } }) => mends === true && MENDABLE.includes(failure?.code ?? ''),
  },
  actions: {
    readSession: emit(({ context: { agent } }) => start({ id: 'session', type: 'read-session', agent })),
    writeSession: emit(({ context: { agent } }) => start({ id: 'session', type: 'write-session', agent })),
    noteSession: assign(({ event }) =>
      event.type === 'session.written' ? { session: 'written', written: event.through } : { session: 'read' },
    ),

    guardInput: emit(({ context: { agent, unguarded, unread = 0, unchecked = 0 } }) =>
      start({
        id: 'guard',
        type: 'guard-input',
        agent,
        messages: unguarded ? undefined : [unread, unread + unchecked],
      }),
    ),
    passInput: assign(({ context: { unread = 0, unchecked = 0 }, event }) => {
      const passed = ('messages' in event && event.messages) || 0;
      return { unguarded: undefined, unread: unread + passed || undefined, unchecked: unchecked - passed || undefined };
    }),

    callModel: emit(({ context }) => {
      const { agent, unread, room, sent } = context;
      return start({ id: 'model', type: 'model', agent, attempt: attemptOf(context), read: unread, room, sent });
    }),
    compact: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'model.crowded');
      const { room, fixed, isLearnt } = event;
      if (isLearnt) enqueue.assign({ room });
      enqueue.emit(
        start({ id: 'compact', type: 'compact', agent: context.agent, attempt: attemptOf(context), room, fixed }),
      );
    }),
    countCompaction: assign(({ context, event }) => {
      assertEvent(event, 'history.compacted');
      return { retries: undefined, tally: paidFor(context.tally, event) };
    }),
    countReply: assign(({ context, event }) => {
      assertEvent(event, ['model.called', 'model.answered', 'model.erred', 'model.refused']);
      return {
        turn: context.turn + 1,
        sent: event.sent,
        workspace: event.workspace ?? context.workspace,
        retries: undefined,
        halted: undefined,
        unread: (context.unread ?? 0) - (event.read ?? 0) || undefined,
        tally: paidFor(context.tally, event),
      };
    }),
    retryLater: enqueueActions(({ context: { retries = { failed: 0, throttled: 0 } }, event, enqueue }) => {
      assertEvent(event, ['model.throttled', 'model.failed', 'model.unreachable']);
      const kind = event.type === 'model.throttled' ? 'throttled' : 'failed';
      enqueue.assign({ retries: { ...retries, [kind]: retries[kind] + 1 } });
      enqueue.emit(start({ id: 'retry', type: 'timer', ms: event.retryInMs }));
    }),
    awaitTurn: emit(({ event }) => {
      assertEvent(event, ['model.deferred', 'session.busy']);
      return start({ id: 'retry', type: 'timer', ms: event.waitMs });
    }),
    haltRun: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, ['model.blocked', 'model.unreachable', 'model.failed', 'budget.spent', 'session.locked']);
      if (context.isExpendable || context.neverHalts) return enqueue.assign({ failure: event.error });
      const status = 'status' in event ? event.status : 'failed';
      enqueue.assign({ retries: undefined, halted: event.type === 'model.failed' || undefined });
      const cause = event.type === 'budget.spent' ? 'budget' : undefined;
      enqueue.emit(start({ id: 'halt', type: 'halt', status, reason: event.error.message, cause }));
    }),
    countMessage: assign(({ context, event }) => {
      const kind = ('unguarded' in event && event.unguarded) || context.unchecked ? 'unchecked' : 'unread';
      return { [kind]: (context[kind] ?? 0) + 1, trail: undefined };
    }),
    setLimit: assign(({ context, event }) => ({
      maxTurns: event.type === 'limit' ? event.maxTurns : context.maxTurns,
    })),

    openCalls: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'model.called');
      const { round, orders } = openRound(event.round, context.agent);
      enqueue.assign({ round, trail: isFinished(event.round) ? context.trail : undefined });
      for (const order of orders) enqueue.emit(order);
    }),
    advanceCalls: enqueueActions(({ context, event, enqueue }) => {
      if (!context.round || !isRoundEvent(event)) return;
      const { round, orders } = advanceRound(context.round, context.agent, event);
      const workspace = (event.type === 'call.finished' && event.workspace) || context.workspace;
      enqueue.assign({ round, workspace, tally: addTally(context.tally, spentOn(event)) });
      for (const order of orders) enqueue.emit(order);
    }),
    countMistake: assign(({ context }) => ({ round: undefined, mistakes: context.mistakes + 1 })),
    closeCalls: assign({ round: undefined, mistakes: 0 }),
    passOn: enqueueActions(({ context, enqueue }) => {
      if (hasChildren(context)) enqueue.emit(relay({ type: 'resume' }));
    }),
    countCutOff: assign(({ context, event }) => ({
      tally: addTally(context.tally, { unknownOutcomes: 'unknown' in event ? event.unknown : 0 }),
    })),
    abandonCalls: enqueueActions(({ context, enqueue }) => {
      if (!context.round) return;
      const { round, orders } = abandonRound(context.round);
      enqueue.assign({ round });
      for (const order of orders) enqueue.emit(order);
    }),
    seeChildOff: enqueueActions(({ context: { round, tally }, event, enqueue }) => {
      assertEvent(event, ['child.working', 'child.waiting', 'child.ended']);
      if (event.type !== 'child.ended') enqueue.emit(keepWaiting(event));
      else enqueue.assign({ round: round && without(round, event.child.index), tally: addTally(tally, event.tally) });
    }),

    handOver: emit(({ context: { agent, round } }) =>
      start({ id: 'handoff', type: 'handoff', agent, call: round?.handoff ?? 0 }),
    ),
    become: assign(({ context: { trail = [] }, event }) => {
      assertEvent(event, 'handoff.done');
      return { agent: event.agent, room: undefined, trail: [...trail, event.agent] };
    }),

    weighResults: emit(({ context: { agent } }) => start({ id: 'weigh', type: 'weigh', agent })),
    takeAnswer: assign(({ context, event }) => ({
      answer: 'answer' in event ? event.answer : undefined,
      failure: undefined,
      session: context.session && 'read',
    })),
    dropAnswer: assign({ answer: undefined }),
    guardOutput: emit(({ context: { agent, answer } }) =>
      start({ id: 'guard', type: 'guard-output', agent, output: answer?.output ?? null }),
    ),
    passAnswer: assign(({ context: { answer } }) => ({ answer: answer && { output: answer.output } })),

    startLearner: enqueueActions(({ context: { learner, turn }, enqueue }) => {
      const index = learner ? learner.index + 1 : FIRST_LEARNER;
      enqueue.assign({ learner: { index, turn, round: learner?.turn === turn ? learner.round + 1 : 0 } });
      for (const order of spawn(index)) enqueue.emit(order);
    }),
    dismissLearner: emit(({ context: { learner } }) => tell(learner?.index ?? FIRST_LEARNER, { type: 'cancel' })),

    failOfStop: assign(({ context }) => ({ failure: context.failure ?? RUN_STOPPED })),
    takeError: assign(({ event }) => ({ failure: 'error' in event ? event.error : undefined })),
    failOfCalls: assign(({ context }) => ({ failure: context.round?.fatal, round: undefined })),
    failOfLoop: assign(({ context }) => ({ failure: callLoop(context.round?.loop), round: undefined })),
    failOfTurns: assign(({ context }) => ({ failure: outOfTurns(context.maxTurns) })),
    failOfHandoffs: assign(({ context }) => ({ failure: handoffLoop(context.trail ?? []) })),
    failOfMistakes: assign(({ context, event }) => ({
      failure: tooManyMistakes(event.type === 'model.erred' ? event.problem : context.round?.mistake),
    })),
    mendFailure: enqueueActions(({ context: { agent, failure }, enqueue }) => {
      if (failure) enqueue.emit(start({ id: 'mend', type: 'mend', agent, error: failure }));
    }),

    openExchange: assign(({ context: { turn, converses } }) => ({
      isAnswering: true,
      maxTurns: turn + (converses?.turns ?? 0),
    })),
    noteInterruption: assign(({ context }) => ({ interruptedAt: interruptedAt(context) })),
    closeExchange: enqueueActions(({ context: { agent, closing }, enqueue }) => {
      if (closing) enqueue.emit(start({ id: 'close', type: 'close-exchange', agent, end: closing }));
    }),
    forgetExchange: assign(({ context: { unread = 0, closing } }) => ({
      unread: unread - (closing?.read ?? 0) || undefined,
      isAnswering: undefined,
      closing: undefined,
      mistakes: 0,
      retries: undefined,
      room: undefined,
      trail: undefined,
    })),
    stopConversing: assign({ converses: undefined, closing: undefined }),

    reportWaiting: emit(report('waiting')),
    reportWorking: emit(report('working')),
    end: enqueueActions(({ context, enqueue }, status: 'done' | 'failed' | 'cancelled') => {
      const { answer, failure, workspace } = context;
      if (context.converses) {
        const closing = endOfExchange(context, status, failure);
        enqueue.assign({ closing, interruptedAt: undefined, answer: undefined, failure: undefined, round: undefined });
        // The runtime stops the effects of an actor that has ended, and this one has not.
        for (const id of ['model', 'compact', 'retry', 'guard', 'weigh', 'mend', 'handoff']) enqueue.emit(stop(id));
        return;
      }
      const outcome =
        status === 'done'
          ? { status, output: answer?.output ?? null, ...(workspace && { workspace }) }
          : status === 'failed' && failure
            ? { status, error: failure }
            : { status: 'cancelled' as const };
      enqueue.assign({ outcome, answer: undefined, failure: undefined, round: undefined });
      enqueue.emit(report('ended'));
    }),
    comeBack: assign(({ context: { outcome, turn, workspace, unread = 0 }, event }) => {
      assertEvent(event, 'again');
      return {
        ...event.afresh,
        ...(event.afresh && { sent: undefined }),
        workspace: event.afresh ? event.afresh.workspace : workspace,
        answer: outcome?.status === 'done' && !event.afresh ? { output: outcome.output } : undefined,
        outcome: undefined,
        maxTurns: turn + event.turns,
        unread: unread + event.notes || undefined,
        mistakes: 0,
        retries: undefined,
        halted: undefined,
        room: undefined,
        trail: undefined,
      };
    }),
  },
});
