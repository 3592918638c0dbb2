/** One call of `run`: it finds or makes the run, works on it in this process, and follows it until it stops. */
import type { Fatal } from '../../agent/fatal.ts';
import { RunContext } from '../../agent/run-context.ts';
import { isPrivate } from '../../fleet/needs.ts';
import { resume } from '../../fleet/submission.ts';
import type { ProgramDependencies } from '../../program/program.ts';
import { ROOT, rootOf } from '../../runtime/addresses.ts';
import { Courier } from '../../runtime/courier.ts';
import type { Run } from '../../runtime/runs.ts';
import { type InspectObserver, observe } from '../../views/feed/observation.ts';
import { RunView, type Standing } from '../../views/status.ts';
import { codeOf } from '../code.ts';
import { warn } from '../errors.ts';
import { Backlog } from '../hooks.ts';
import type { RunStreamEvent } from '../results/events.ts';
import { RunRecord } from '../results/record.ts';
import type { RunResult } from '../results/result.ts';
import { agentsOf, INNER, RunState } from '../results/run-state.ts';
import { turnLimit } from '../run-config.ts';
import type { RunInput } from '../runner.ts';
import { isDurable } from '../sessions/durable-session.ts';
import { isSupervisor } from '../supervisors/members.ts';
import type { SupervisorResult } from '../supervisors/result.ts';
import { type Amendment, amend } from './amendment.ts';
import { conclude, usageFrom } from './conclusion.ts';
import { Follower } from './follower.ts';
import { LocalHost } from './local-host.ts';
import { Narrator } from './narrator.ts';
import { warningOfAbsence } from './no-worker-warning.ts';
import { beginnerOf, passOn, runToGoOnWith } from './resumption.ts';
import { type Found, findOrSubmit, type RunRequest } from './run-request.ts';
import { addTurn } from './sessions.ts';
import { type Lease, lease } from './shared-storage.ts';

interface Call extends Omit<RunRequest, 'input'>, Amendment {
  input: RunInput | undefined;
  context: RunContext;
  inspect: InspectObserver | undefined;
}

const isState = (input: Call['input']): input is RunState =>
  typeof input === 'object' && input !== null && INNER in input;

export class LocalRun {
  readonly state: RunState;
  readonly #call: Call;
  readonly #lease: Lease;
  readonly #run: Run;
  readonly #isNew: boolean;
  readonly #thrown: Fatal[] = [];

  private constructor(call: Call, held: Lease, { run, isNew }: Found) {
    this.#call = call;
    this.#lease = held;
    this.#run = run;
    this.#isNew = isNew;
    const earlier = isState(call.input) ? call.input[INNER] : undefined;
    const { context } = call;
    if (earlier && context !== earlier.context) context.usage = earlier.context.usage;
    const record = new RunRecord(run, agentsOf(call.root));
    if (earlier?.record.run?.nonce === run.nonce && !record.isSupervised)
      for (const { actor, entry } of earlier.record.entries) record.add(actor, entry);
    const decisions = earlier?.answers.decisions.filter(({ always }) => always) ?? [];
    this.state = new RunState(record, context, { decisions, messages: [...(earlier?.answers.messages ?? [])] });
  }

  static async open(asked: Omit<Call, 'context'> & { context: unknown }): Promise<LocalRun> {
    const given = asked.context ?? (isState(asked.input) ? asked.input[INNER].context : undefined);
    const call = { ...asked, context: given instanceof RunContext ? given : new RunContext(given) };
    const { id, input } = call;
    // The state of a supervisor's run does not hold all of it, so its storage has to last, as a session's does.
    const isDisposable = id === undefined && !isState(input) && !isSupervisor(call.root) && !isDurable(call.session);
    const held = await lease({}, { isDisposable });
    try {
      const root = isState(input) ? beginnerOf(input[INNER].record, call.root) : call.root;
      const found = await (isState(input)
        ? runToGoOnWith(held.storage, input, id)
        : findOrSubmit(held.storage, { ...call, input }));
      const run = found.isNew ? found.run : await amend(held.storage, found, { ...call, root });
      return new LocalRun({ ...call, root }, held, { ...found, run });
    } catch (error) {
      held.release();
      throw error;
    }
  }

  /** Resolves once the run has its answer or waits for people. Call it once. */
  async attend({
    emit,
    signal,
  }: {
    emit?: (event: RunStreamEvent) => void;
    signal: AbortSignal | undefined;
  }): Promise<RunResult | SupervisorResult> {
    const { storage } = this.#lease;
    const { record, context } = this.state[INNER];
    // Of an agent that is called as a tool, the caller's stream has only what a person must see to.
    const isShown = (event: RunStreamEvent, actor: string) =>
      actor === ROOT || ('name' in event && event.name === 'tool_approval_requested');
    const narrator = emit && new Narrator(record, (event, actor) => isShown(event, actor) && emit(event));
    const follower = new Follower(storage, this.#run, record, narrator);
    const onPiece: ProgramDependencies['onPiece'] =
      narrator &&
      ((at, piece) => {
        narrator.hearPiece(at, piece);
        follower.stir();
      });
    const [host, backlog] = [new LocalHost(this.#lease, this.#run), new Backlog()];
    const endInspection = this.#call.inspect && observe(storage, this.#run, this.#call.inspect, warn);
    let standing: Standing | undefined;
    let stopping: Promise<void> | undefined;
    try {
      const hasEnded = this.#isNew ? false : await this.#rejoin(follower);
      const isOurs = isPrivate(this.#run.queue);
      if (!hasEnded && isOurs) {
        const code = codeOf(this.#call.root, { ...this.#call.runSettings, maxTurns: undefined, backlog });
        await host.start({ code, context, onPiece, onFatal: (fatal) => void this.#thrown.push(fatal) });
      }
      const stop = signal ? AbortSignal.any([signal, host.failure.signal]) : host.failure.signal;
      // A supervisor's commits are not all announced, and an older run may be at work in another process.
      const isAnnounced = isOurs && this.#isNew && this.#run.plan.root.kind === 'agent';
      const following = follower.until(({ status }) => status !== 'running', stop, { isAnnounced });
      standing = await (isOurs ? following : warningOfAbsence(storage, this.#run, following));
      if (standing?.status === 'paused' && standing.isMarked) {
        await host.settle(stop);
        await follower.catchUp();
      }
      if (standing) await host.tellProcessors();
      stopping = host.stop({ hasEnded: standing?.hasEnded === true });
      if (!standing) {
        await follower.catchUp();
        throw stop.reason;
      }
      await backlog.cleared();
      const result = await conclude(storage, this.#run, this.state, standing, this.#thrown);
      const { session, id } = this.#call;
      if (standing.status === 'done' && session)
        await addTurn(storage, session, record, { context, isNew: this.#isNew && id === undefined });
      return result;
    } finally {
      // The caller need not wait for the last checkpoint. The process does.
      stopping ??= host.stop({ hasEnded: false });
      if (endInspection) await endInspection();
      stopping.finally(this.#lease.release);
    }
  }

  /** Reads what has happened so far, and passes on what has been decided since. Says whether the run has ended. */
  async #rejoin(follower: Follower): Promise<boolean> {
    const [{ storage }, run, { input }] = [this.#lease, this.#run, this.#call];
    const { record, context } = this.state[INNER];
    const view = new RunView(storage, run);
    const { hasEnded } = await view.standing();
    const { maxTurns } = this.#call.runSettings;
    if (maxTurns !== undefined && !hasEnded && !record.isSupervised) {
      await new Courier(storage, run).deposit(rootOf(run.id), { type: 'limit', maxTurns: turnLimit(maxTurns) });
    }
    if (isState(input)) await passOn(storage, run, input[INNER].answers, hasEnded);
    const known = record.entries.length;
    await follower.catchUp();
    if (record.entries.length > known) context.usage = record.usage;
    if (record.isSupervised) context.usage = usageFrom((await view.figures()).usage);
    if (!hasEnded) await resume(storage, run);
    return hasEnded;
  }
}
