import type { JournalItem } from '../../machines/journal-items.ts';
import type { Learner } from '../../machines/learning.ts';
import type { Outcome } from '../../machines/outcome.ts';
import type { Again, AgentWork } from '../../machines/protocol.ts';
import { NO_TALLY, type Tally } from '../../machines/tally.ts';
import type { Signal } from '../abort.ts';
import { messageOf, TroupeError } from '../errors.ts';
import { childOf } from '../runtime/addresses.ts';
import type { Entry } from '../runtime/entry.ts';
import type { History } from '../runtime/history.ts';
import { readEntries } from '../runtime/journal.ts';
import type { Letter, Start } from '../runtime/messages.ts';
import type { Executor } from '../runtime/role.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { collectErrand, startOfErrand } from './calls/errands.ts';
import { afterCutOff, runTool } from './calls/execution.ts';
import { toolFor, toolOf } from './calls/input.ts';
import { answer, expire, screen } from './calls/screening.ts';
import { withServedTools } from './calls/served-tools.ts';
import { petitionOf } from './calls/team-tools.ts';
import { cancellation, comeBack } from './comeback.ts';
import type { AgentDefinition, CallSite, HookEvent, NamedLine, Piece } from './definition.ts';
import type { AgentResult, EffectContext } from './effect-context.ts';
import { noteEnd } from './endings.ts';
import { closeExchange } from './exchange.ts';
import { Fatal, isFatal } from './fatal.ts';
import { mendFailure, weighResults } from './finishing.ts';
import { guardAgent, guardInput, guardMessages } from './guardrails.ts';
import { handOver } from './handoff.ts';
import { compact } from './history/compaction.ts';
import { type SavedTranscript, Transcript } from './history/transcript.ts';
import { hookEventsOf } from './hook-events.ts';
import { startOfLearner } from './memory.ts';
import { RunContext } from './run-context.ts';
import type { RunServices } from './run-services.ts';
import { workspaceGiven, workspaceIn } from './sandboxed.ts';
import { readSession, sessionAtStart, writeSession } from './session.ts';
import { nameOfModel } from './turn/request.ts';
import { broadcaster } from './turn/streamed-text.ts';
import { takeTurn } from './turn/turn.ts';

/** The code behind the agent machine's effects, for one conversation. */
export class AgentExecutor implements Executor {
  readonly #services: RunServices;
  readonly #actor: string;
  readonly #start: Start;
  readonly #firstAgent: string;
  readonly #transcript: Transcript;
  readonly #context: RunContext;
  readonly #workspace: Workspace | undefined;
  /** As of the last commit, and what has been added since. */
  #committed: { seq: number; agent: string; tally: Tally };
  #added: NamedLine[] = [];

  constructor(
    services: RunServices,
    actor: string,
    agent: string,
    start: Start,
    history?: Pick<History, 'entry' | 'items' | 'saved'>,
  ) {
    this.#services = services;
    this.#actor = actor;
    this.#start = start;
    this.#firstAgent = agent;
    this.#transcript = new Transcript(agent, start.input, { forgets: true });
    if (history?.saved) this.#transcript.restore(history.saved as SavedTranscript);
    for (const item of history?.items ?? []) this.#transcript.add(item);
    const tally = history?.entry.context.tally ?? NO_TALLY;
    this.#committed = { seq: history?.entry.seq ?? 0, agent: this.#transcript.agent, tally };
    this.#workspace = services.workspaces?.workspaceOf(
      actor,
      start.heritage?.item,
      history && workspaceIn(history.entry),
    );
    const context = services.contextOf(tally);
    const toolInput = start.errand?.toolInput;
    this.#context = toolInput === undefined ? context : Object.assign(new RunContext(), context, { toolInput });
  }

  record(items: readonly JournalItem[]): void {
    for (const item of items) this.#added.push(...this.#transcript.add(item));
  }

  hear({ id, items }: Extract<Letter, { type: 'message' }>): AgentResult | undefined {
    if (this.#transcript.hasNote(id)) return undefined;
    const unguarded = this.#messageGuardrails().length > 0 || undefined;
    return { event: { type: 'message', unguarded }, items: [{ type: 'note', id, items }] };
  }

  comeBack(again: Again, outcome: Outcome): AgentResult {
    const beginning = {
      agent: this.#firstAgent,
      workspace: workspaceGiven(this.#start),
      session: sessionAtStart(this.#services, this.#actor),
    };
    return comeBack({ services: this.#services, transcript: this.#transcript }, beginning, again, outcome);
  }

  cancel(cutOff: AgentWork[]): AgentResult {
    const doubtful = cutOff.flatMap((work) => (work.type === 'tool' && this.recover(work) ? work.call : []));
    return cancellation(this.#transcript, doubtful);
  }

  leave(): void {
    this.#workspace?.release();
  }

  save({ items }: Entry): SavedTranscript | undefined {
    return items?.some(({ type }) => type === 'compacted') ? this.#transcript.save() : undefined;
  }

  witness(entry: Entry): void {
    this.#workspace?.committed(workspaceIn(entry), entry.context.outcome !== undefined);
    if (entry.context.outcome) noteEnd(this.#callSite().conversation);
    const agent = this.#services.agent(this.#committed.agent);
    const lines = this.#added.splice(0);
    this.#committed = { seq: entry.seq, agent: this.#transcript.agent, tally: entry.context.tally };
    if (!agent.observe && !this.#callSite().agent.observe) return;
    this.#tell(agent, { type: 'entry', entry, lines, errand: this.#start.errand?.call });
    for (const [to, hookEvent] of hookEventsOf(entry, agent, this.#transcript, this.#services.agent))
      this.#tell(to, hookEvent);
  }

  async perform(work: AgentWork, signal: Signal): Promise<AgentResult | undefined> {
    const services = this.#services;
    try {
      const ctx: EffectContext = {
        services,
        actor: this.#actor,
        heritage: this.#start.heritage,
        callSite: this.#callSite(),
        transcript: this.#transcript,
        workspace: this.#workspace,
        tally: this.#committed.tally,
        signal,
      };
      return await withServedTools(ctx, work, (equipped) => this.#do(work, equipped));
    } catch (cause) {
      // Storage is for the host to deal with. Anything else is about this conversation, which fails alone.
      if (signal.aborted || (cause instanceof TroupeError && !isFatal(cause))) throw cause;
      const fatal = isFatal(cause) ? cause : new Fatal({ code: 'internal', message: messageOf(cause) }, { cause });
      services.onFatal?.(fatal);
      const [error, findings] = [{ ...fatal.failure, message: services.redact(fatal.message) }, fatal.findings];
      const model = error.code.startsWith('model-') ? nameOfModel(this.#callSite().agent.model()) : undefined;
      if (!('call' in work) || work.type === 'handoff')
        return { event: { type: 'work.failed', error, findings, model } };
      return { event: { type: 'call.failed', call: work.call, error, findings } };
    }
  }

  recover(work: AgentWork): AgentResult | undefined {
    if (work.type !== 'tool' || this.#workspace?.hasNotBegun(work.call)) return undefined;
    const transcript = this.#transcript;
    return afterCutOff({ transcript }, work.call, toolFor(this.#callSite().agent.tools, transcript.call(work.call)));
  }

  startOfChild(call: number): Start {
    const start = startOfErrand({ callSite: this.#callSite(), transcript: this.#transcript }, this.#start, call);
    // The helpers of an agent that converses begin with a copy of its files.
    return this.#services.run.plan.converses ? { ...start, workspace: this.#workspace?.state } : start;
  }

  startOfLearner(learner: Learner): Promise<Start> {
    return startOfLearner(
      { callSite: this.#callSite(), transcript: this.#transcript, actor: this.#actor },
      this.#start,
      learner,
    );
  }

  petition(number: number): Letter {
    const call = this.#transcript.call(number);
    return { type: 'petition', call: number, petition: petitionOf(toolOf({ callSite: this.#callSite() }, call), call) };
  }

  async #do(work: AgentWork, ctx: EffectContext): Promise<AgentResult | undefined> {
    const { callSite } = ctx;
    switch (work.type) {
      case 'guard-input':
        return work.messages
          ? guardMessages(ctx, this.#messageGuardrails(), work.messages)
          : guardInput(ctx, this.#inputToGuard());
      case 'read-session':
        return readSession(ctx);
      case 'write-session':
        return writeSession(ctx);
      case 'model':
        return takeTurn(ctx, work, this.#listener(callSite.agent));
      case 'compact':
        return compact(ctx, work);
      case 'screen':
        return screen(ctx, work.call, work.approved === true);
      case 'expire':
        return expire(ctx, work.call, work.ask);
      case 'answer':
        return answer(ctx, work);
      case 'tool':
        return runTool(ctx, work.call);
      case 'collect':
        return collectErrand(ctx, work.call, work.outcome);
      case 'handoff':
        return handOver(ctx, work.call);
      case 'close-exchange':
        return closeExchange(ctx, work.end);
      case 'weigh':
        return weighResults(ctx);
      case 'mend':
        return mendFailure(ctx, work.error);
      case 'guard-output':
        return {
          event: {
            type: 'guard.passed',
            findings: await guardAgent(callSite, 'output', callSite.agent.outputGuardrails, work.output),
          },
        };
    }
  }

  /** A program's guardrails are given the history too, whichever kind of session it is from. */
  #inputToGuard(): Start['input'] {
    const hasHistory = this.#services.run.plan.fromProgram && sessionAtStart(this.#services, this.#actor);
    return hasHistory ? this.#transcript.lines.map(({ item }) => item) : this.#start.input;
  }

  /** A message is input too, to the agent that the run began with and to the one that will read it. */
  #messageGuardrails(): AgentDefinition['inputGuardrails'] {
    const [first, current] = [
      this.#services.agent(this.#firstAgent).inputGuardrails,
      this.#callSite().agent.inputGuardrails,
    ];
    return [...first, ...current.filter(({ name }) => !first.some((other) => other.name === name))];
  }

  /** Passes on one attempt at a reply as it arrives, if anyone may be listening. */
  #listener(agent: AgentDefinition): ((piece: Piece) => void) | undefined {
    const { streams, run } = this.#services;
    // The stream of the library's `run` shows nothing of an errand, whose model need not be able to stream.
    const isWatched = this.#start.errand && run.plan.fromProgram ? run.plan.stream : streams;
    if (!isWatched && !agent.streams) return undefined;
    const broadcast = broadcaster(this.#services, this.#actor, this.#committed.seq);
    return (piece) => {
      broadcast(piece);
      if (agent.streams) this.#tell(agent, { type: 'stream', piece, errand: this.#start.errand?.call });
    };
  }

  #tell(agent: AgentDefinition, hookEvent: HookEvent): void {
    try {
      agent.observe?.(this.#callSite(agent), hookEvent);
    } catch (error) {
      process.emitWarning(`A listener of ${agent.name} threw: ${messageOf(error)}`);
    }
  }

  #callSite(agent = this.#services.agent(this.#transcript.agent)): CallSite {
    const { run, storage } = this.#services;
    const address = { run: run.id, actor: this.#actor };
    return {
      context: this.#context,
      conversation: `${run.nonce} ${this.#actor}`,
      agent,
      agentOf: this.#services.agent,
      services: this.#services,
      async recall(call) {
        const entries: Entry[] = [];
        for await (const { entry } of readEntries(storage, call === undefined ? address : childOf(address, call)))
          entries.push(entry);
        return entries;
      },
    };
  }
}
