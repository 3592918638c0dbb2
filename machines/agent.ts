/**
 * One agent, from its input to its outcome. The conversation is not here: effects add to it, and their events say
 * only what the chart needs in order to choose. A state with nothing to wait for is passed within the same commit.
 */
import { and, not } from 'xstate';
import { agentSetup } from './agent-setup.ts';
import type { AskKind } from './protocol.ts';
import { NO_TALLY } from './tally.ts';

const PAUSED = '#agent.interruption.paused';

const callsWaitFor = (params: AskKind | 'child') => ({ type: 'callsWaitFor', params }) as const;

const sessionIs = (params: 'unread' | 'read') => ({ type: 'sessionIs', params }) as const;

/** While it lasts, the agent's place in its supervisor's window is free. */
const waitingFor = (what: AskKind | 'child') =>
  agentSetup.createStateConfig({
    entry: 'reportWaiting',
    exit: 'reportWorking',
    always: { guard: not(callsWaitFor(what)), target: '#agent.tool' },
  });

/** What can come of any request to a model, other than a reply. */
const UNANSWERED = {
  'model.crowded': { target: 'compacting', reenter: true },
  'model.throttled': { target: 'throttled', actions: 'retryLater' },
  'model.failed': [
    { guard: 'hasAttemptsLeft', target: 'backoff', actions: 'retryLater' },
    { guard: 'looksLikeOutage', target: PAUSED, actions: 'haltRun' },
    { target: '#agent.failed', actions: 'takeError' },
  ],
  'model.unreachable': [
    { guard: 'hasAttemptsLeft', target: 'backoff', actions: 'retryLater' },
    { target: PAUSED, actions: 'haltRun' },
  ],
  'model.blocked': { target: PAUSED, actions: 'haltRun' },
  'model.deferred': { target: 'throttled', actions: 'awaitTurn' },
  'budget.spent': { target: '#agent.interruption.budget', actions: 'haltRun' },
  pause: PAUSED,
} as const;

/** The answer stands, whatever becomes of a learner. */
const LEARNING = agentSetup.createStateConfig({
  entry: 'startLearner',
  on: {
    'child.ended': [
      { guard: 'notesWait', target: '#agent.learning.consolidating', reenter: true, actions: 'seeChildOff' },
      { target: '#agent.choosing', actions: 'seeChildOff' },
    ],
    cancel: '#agent.learning.leaving',
  },
});

/** Not final: its supervisor, or a person, may call it back. */
const ended = (status: 'done' | 'failed' | 'cancelled') =>
  agentSetup.createStateConfig({
    entry: { type: 'end', params: status },
    always: { guard: 'isClosingExchange', target: '#agent.closing' },
    on: { again: { target: '#agent.choosing', actions: 'comeBack' } },
  });

export const agentMachine = agentSetup.createMachine({
  id: 'agent',
  context: ({ input }) => ({ ...input, turn: input.turn ?? 0, mistakes: 0, tally: NO_TALLY }),
  initial: 'choosing',
  on: {
    // Calls move in `tool`, and while the agent is interrupted.
    'call.*': { actions: 'advanceCalls' },
    'child.*': { actions: 'advanceCalls' },
    'timer.fired': { actions: 'advanceCalls' },
    message: { actions: 'countMessage' },
    limit: { actions: 'setLimit' },
    'work.failed': { target: '.failed', actions: 'takeError' },
    resume: { actions: 'passOn' },
    cancel: [
      { guard: 'hasChildren', target: '.cancelling', actions: ['stopConversing', 'countCutOff', 'abandonCalls'] },
      { target: '.cancelled', actions: ['stopConversing', 'countCutOff'] },
    ],
    interrupt: [
      { guard: 'isClosingExchange', actions: 'noteInterruption' },
      {
        guard: and(['isInExchange', 'hasChildren']),
        target: '.cancelling',
        actions: ['noteInterruption', 'abandonCalls'],
      },
      { guard: 'isInExchange', target: '.cancelled', actions: ['noteInterruption', 'abandonCalls'] },
    ],
  },
  states: {
    // A rule that can apply after a round of calls belongs in the guard `callsLeadToTurn` too.
    choosing: {
      always: [
        { guard: 'isClosingExchange', target: 'closing' },
        { guard: 'isBetweenExchanges', target: 'idle' },
        { guard: sessionIs('unread'), target: 'session.reading' },
        { guard: 'inputIsUnguarded', target: 'guarding' },
        { guard: and(['hasFailure', 'failureMayMend']), target: 'finishing.mending' },
        { guard: 'hasFailure', target: 'failed' },
        { guard: 'answerIsUnguarded', target: 'finishing.guarding' },
        { guard: and(['hasUncheckedMessages', 'hasTurnsLeft']), target: 'guarding' },
        { guard: and(['hasAnswer', 'hasUnread', 'hasTurnsLeft']), target: 'turn', actions: 'dropAnswer' },
        { guard: and(['hasAnswer', sessionIs('read')]), target: 'session.writing' },
        { guard: and(['hasAnswer', 'hasMoreToLearn']), target: 'learning' },
        { guard: 'hasAnswer', target: 'done' },
        { guard: 'hasCalls', target: 'tool' },
        { guard: 'handoffsGoRound', actions: 'failOfHandoffs' },
        { guard: 'hasTurnsLeft', target: 'turn' },
        { actions: 'failOfTurns' },
      ],
    },

    session: {
      initial: 'reading',
      on: { 'session.locked': { target: PAUSED, actions: 'haltRun' } },
      states: {
        reading: {
          entry: 'readSession',
          on: {
            pause: PAUSED,
            'session.read': { target: '#agent.choosing', actions: 'noteSession' },
            'session.busy': { target: 'waiting', actions: 'awaitTurn' },
          },
        },
        waiting: { description: 'Another run is at work on its session.', on: { 'timer.fired': 'reading' } },
        writing: {
          entry: 'writeSession',
          on: { 'session.written': { target: '#agent.choosing', actions: 'noteSession' }, pause: PAUSED },
        },
      },
    },

    guarding: {
      entry: 'guardInput',
      on: { 'guard.passed': { target: 'choosing', actions: 'passInput' }, pause: PAUSED },
    },

    turn: {
      initial: 'thinking',
      states: {
        thinking: {
          entry: 'callModel',
          on: {
            'model.called': { target: '#agent.tool', actions: ['countReply', 'openCalls'] },
            'model.answered': { target: '#agent.choosing', actions: ['countReply', 'takeAnswer'] },
            'model.refused': { target: '#agent.choosing', actions: ['countReply', 'takeError'] },
            'model.erred': [
              { guard: 'keepsErring', target: '#agent.failed', actions: ['countReply', 'failOfMistakes'] },
              { target: '#agent.choosing', actions: ['countReply', 'countMistake'] },
            ],
            ...UNANSWERED,
          },
        },
        compacting: {
          description: 'The older part of the conversation is being made into a summary, so that the rest fits.',
          entry: 'compact',
          on: { 'history.compacted': { target: 'thinking', actions: 'countCompaction' }, ...UNANSWERED },
        },
        throttled: { on: { 'timer.fired': 'thinking' } },
        backoff: { on: { 'timer.fired': 'thinking' } },
      },
    },

    tool: {
      always: [
        { guard: 'callsFailed', target: 'choosing', actions: 'failOfCalls' },
        { guard: 'callsEndInHandoff', target: 'handoff' },
        { guard: and(['callsAllErred', 'keepsErring']), target: 'failed', actions: 'failOfMistakes' },
        { guard: 'callsAllErred', target: 'choosing', actions: 'countMistake' },
        { guard: 'callsGoRound', target: 'choosing', actions: 'failOfLoop' },
        { guard: 'callsMayAnswer', target: 'finishing.weighing' },
        { guard: 'callsLeadToTurn', target: 'turn', actions: 'closeCalls' },
        { guard: 'callsFinished', target: 'choosing', actions: 'closeCalls' },
        { guard: callsWaitFor('approval'), target: 'interruption.approval' },
        { guard: callsWaitFor('question'), target: 'interruption.question' },
        { guard: callsWaitFor('unknown'), target: 'interruption.unknown' },
        { guard: callsWaitFor('child'), target: 'interruption.child' },
      ],
      on: { pause: PAUSED },
    },

    interruption: {
      initial: 'paused',
      always: [
        { guard: 'isExpendable', target: 'failed', actions: 'failOfStop' },
        { guard: 'failsInsteadOfHalting', target: 'failed' },
      ],
      states: {
        approval: waitingFor('approval'),
        question: waitingFor('question'),
        unknown: waitingFor('unknown'),
        child: waitingFor('child'),
        budget: {
          description: "The run's budget has no room for its next call.",
          tags: 'paused',
          on: { resume: { target: '#agent.choosing', actions: 'passOn' } },
        },
        paused: {
          description: 'Entered with nothing in flight. Pending work is held until it is left.',
          tags: 'paused',
          on: { resume: { target: '#agent.choosing', actions: 'passOn' } },
        },
      },
    },

    handoff: {
      entry: 'handOver',
      on: { 'handoff.done': { target: 'choosing', actions: ['become', 'closeCalls'] }, pause: PAUSED },
    },

    finishing: {
      initial: 'guarding',
      on: { pause: PAUSED },
      states: {
        weighing: {
          entry: 'weighResults',
          on: { 'results.weighed': { target: '#agent.choosing', actions: ['closeCalls', 'takeAnswer'] } },
        },
        mending: {
          entry: 'mendFailure',
          on: { 'failure.mended': { target: '#agent.choosing', actions: 'takeAnswer' } },
        },
        guarding: {
          entry: 'guardOutput',
          on: { 'guard.passed': { target: '#agent.choosing', actions: 'passAnswer' } },
        },
      },
    },

    learning: {
      description: "Agents of its own are writing this conversation's lessons into its memory.",
      initial: 'extracting',
      on: { 'child.*': { actions: 'seeChildOff' } },
      states: {
        extracting: LEARNING,
        consolidating: LEARNING,
        leaving: {
          entry: 'dismissLearner',
          on: { 'child.ended': { target: '#agent.done', actions: 'seeChildOff' }, cancel: {} },
        },
      },
    },

    cancelling: {
      description: 'Waits for the agents that it has called to end.',
      always: { guard: not('hasChildren'), target: 'cancelled' },
      on: { 'child.*': { actions: 'seeChildOff' }, cancel: {} },
    },

    closing: {
      description: 'An exchange has ended, and the conversation is being made fit for the next.',
      entry: 'closeExchange',
      on: { 'exchange.closed': { target: 'idle', actions: 'forgetExchange' }, pause: PAUSED },
    },

    idle: {
      description: 'Waits for a message, which begins an exchange.',
      always: [
        { guard: 'isInterrupted', target: 'cancelled', actions: 'openExchange' },
        { guard: 'hasUnread', target: 'choosing', actions: 'openExchange' },
      ],
    },

    done: ended('done'),
    failed: ended('failed'),
    cancelled: ended('cancelled'),
  },
});
