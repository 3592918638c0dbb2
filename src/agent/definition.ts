/**
 * An agent as the runtime sees it, whether it came from a task file or from code. Callbacks speak the stored format.
 * One that throws fails the agent: with its own failure if it throws a `Fatal`.
 */

import type { Call, CallResult, ConversationItem, Json, Part } from '../../machines/conversation.ts';
import type { Input, Line } from '../../machines/journal-items.ts';
import type { Failure } from '../../machines/outcome.ts';
import type { Petition } from '../../supervisors/team.ts';
import type { Signal } from '../abort.ts';
import type { Model, ToolDescription } from '../model/model.ts';
import type { ModelSettings } from '../model/settings.ts';
import type { SandboxPlan } from '../plan/sandbox.ts';
import type { Entry } from '../runtime/entry.ts';
import type { Schema } from '../schema/schema.ts';
import type { SandboxAccess } from '../workspace/sandbox-access.ts';
import type { RunContext } from './run-context.ts';
import type { RunServices } from './run-services.ts';

/** Where a callback is called from. */
export interface CallSite {
  context: RunContext;
  /** Differs for each actor of each run. */
  conversation: string;
  /** The agent whose turn it is. */
  agent: AgentDefinition;
  agentOf(id: string): AgentDefinition;
  /** For Troupe's own tools. */
  services: Pick<RunServices, 'run' | 'storage' | 'workspaces' | 'redact'>;
  /** The journal of this actor, or of the agent behind one of its calls. */
  recall(call?: number): Promise<Entry[]>;
}

/** A run's input, and which of its items are not from its session. */
export interface JoinedInput {
  items: ConversationItem[];
  added: number[];
}

export interface AgentDefinition {
  /** Unique within the run, and the same in every process. */
  id: string;
  name: string;
  /** What users' callbacks are given as the agent. */
  userObject: { name: string };
  /** Its own, or the one of that name from the same providers. */
  model(name?: string): ModelChoice & { settings: ModelSettings };
  /** Asked in turn, with the same settings, when that model is not available. */
  fallbacks?(): ModelChoice[];
  instructions: string | undefined | ((callSite: CallSite) => Promise<string | undefined>);
  /** Unless told, the input follows the session's history. */
  joinHistory?(history: ConversationItem[], input: ConversationItem[]): Promise<JoinedInput>;
  /** Changes one request, and nothing that is stored. */
  filterRequest?(callSite: CallSite, request: Prompt): Promise<Prompt>;
  /** `false`: a conversation that outgrows the model's window fails. */
  compaction?: boolean;
  /** Whether a forced choice of tool is dropped once the agent has called one. */
  resetToolChoice: boolean;
  /** By the name that the model sees. */
  tools: ReadonlyMap<string, Tool>;
  /** More tools, which servers list while the run goes on. */
  toolbox?: Toolbox;
  handoffs: ReadonlyMap<string, Handoff>;
  output: Schema | undefined;
  maxTurns: number;
  toolConcurrency: number;
  /** Whether a call of a tool that does not exist is answered, rather than fatal. */
  answersUnknownTools: boolean;
  /** Whether a tool's input guardrails also judge a call before a person is asked about it. */
  guardsBeforeAsking?: boolean;
  /** Rewords what the model is told of a call that was not made. */
  reword?(callSite: CallSite, kind: 'approval_rejected' | 'tool_not_found', call: Call, text: string): Promise<string>;
  inputGuardrails: Guardrail<Input>[];
  outputGuardrails: Guardrail<Json>[];
  /** Which tools' results are the answer, or a function that resolves to the answer, if there is one. */
  stopsAt?: 'first' | string[] | ((callSite: CallSite, results: Answered[]) => Promise<{ value: unknown } | undefined>);
  /** Turns a failure into an answer, or lets it stand. */
  mend?(callSite: CallSite, failure: Failure): Promise<{ value: unknown; isSpoken: boolean } | undefined>;
  /** Is told what has been committed, at most once. What it throws is only warned of. */
  observe?(callSite: CallSite, hookEvent: HookEvent): void;
  /** Has its replies streamed even when the run's are not. */
  streams?: boolean;
  memory?: AgentMemory;
  /** No one needs its result, so its troubles never stop the run. */
  isExpendable?: true;
  sandbox?: {
    /** As this code has it. What counts is the one that was stored with the run. */
    plan: SandboxPlan;
    /** `base` takes the place of our own words on how to work there. */
    instructions(callSite: CallSite): Promise<{ base?: string; capabilities: (string | null)[] }>;
  };
}

export interface AgentMemory {
  /** What it is shown before its input. Absent if it does not read its memory. */
  recall?(callSite: CallSite): Promise<string | undefined>;
  /** The learner to start in that round after its answer. Absent if it does not write its memory. */
  brief?(
    callSite: CallSite,
    learner: { actor: string; round: number; items(): Promise<Prompt['items']> },
  ): Promise<{ agent: string; input: Input; toolInput: Json }>;
}

interface Toolbox {
  /** Rejects with `Unavailable` while a server is away. */
  list(asker: Asker): Promise<Tool[]>;
  /** One that it has offered under that name. */
  find(name: string): Tool | undefined;
  /** For agents in code, a hash of each server's approvals, filters and guardrails. */
  safeguards?: string[];
}

export interface Asker {
  context: RunContext;
  /** The agent's `userObject`. */
  agent: object | undefined;
  /** Names that no served tool may have. */
  taken: string[];
  isNewTurn: boolean;
}

export interface ModelChoice {
  model: Model;
  /** Equal for the same model: its name, unless it is an object in code. */
  identity: unknown;
  /** A program's own provider stands behind that name. */
  isProvided?: boolean;
}

export interface Prompt {
  instructions: string | undefined;
  items: readonly ConversationItem[];
}

export interface Answered {
  call: Call;
  result: CallResult;
}

/** `verdict` is journalled. */
export interface Guardrail<Subject> {
  name: string;
  check(callSite: CallSite, subject: Subject): Promise<{ verdict: Json; trips: boolean; replacement?: string }>;
}

interface Callable {
  name: string;
  description: string;
  input: Schema;
  isEnabled?(callSite: CallSite): Promise<boolean>;
}

export interface Tool extends Callable, Pick<ToolDescription, 'native' | 'deferred' | 'namespace'> {
  action: FunctionAction | AgentAction | Question | { kind: 'petition'; type: Petition['type'] };
  /** The name of the server that listed it. */
  server?: string;
  /** Safe to run again under the same `idempotencyKey`. */
  idempotent: boolean;
  /** It is given the sandbox. A `command` reaches nothing but that and its network. */
  sandbox?: 'command' | 'access';
  /** Who hears of a call that a crash has cut off. */
  unknownOutcome: 'model' | 'person';
  /** Giving the same result many times running is its job. */
  polls: boolean;
  timeoutMs?: number;
  /** `true`: a person must agree. A text: it is rejected on the spot, for that reason. */
  needsApproval?(callSite: CallSite, call: Call, input: unknown): Promise<boolean | string>;
  approvalTimeoutMs?: number;
  inputGuardrails: Guardrail<{ call: Call }>[];
  outputGuardrails: Guardrail<{ call: Call; output: unknown }>[];
  /** What to tell the model of a call that went wrong. `undefined`: the usual. */
  explain?(callSite: CallSite, mishap: Mishap): Promise<string | undefined>;
}

export type Mishap = { call: Call } & (
  | { kind: 'arguments'; problem: string }
  | { kind: 'threw'; error: unknown }
  | { kind: 'timeout' }
);

export interface FunctionAction {
  kind: 'function';
  /** `parts` stand for the value if it has images or files. */
  execute(
    callSite: CallSite,
    input: unknown,
    details: CallDetails,
  ): Promise<{ value: unknown; parts?: Part[]; whole?: string }>;
}

/** Its result comes from outside: a person's answer, or the output of a function that the client runs. */
interface Question {
  kind: 'question';
  isForClient?: true;
}

interface CallDetails {
  call: Call;
  idempotencyKey: string;
  signal: Signal;
  access?: SandboxAccess;
}

export interface AgentAction {
  kind: 'agent';
  agent: string;
  brief(input: unknown): Promise<{ input: Input; toolInput?: Json }>;
  /** The call's result, given the agent's output. */
  debrief?(callSite: CallSite, call: Call, number: number): Promise<unknown>;
}

export interface Handoff extends Callable {
  agent: string;
  onHandoff?(callSite: CallSite, input: unknown): Promise<void>;
  filter?: HistoryFilter;
}

/** `latest` is the turn that hands over. Lines that are kept as they are must be the same objects. */
export type HistoryFilter = (
  history: { input: Line[]; earlier: Line[]; latest: Line[] },
  callSite: CallSite,
) => Promise<{ input: Line[]; rest: Line[] }>;

/** `name` is that of the tool, for a result. */
export type NamedLine = Line & { name?: string };

export type HookEvent =
  | { type: 'agent.start'; items: readonly ConversationItem[] }
  | { type: 'agent.end'; output: Json }
  | { type: 'handoff'; to: AgentDefinition }
  | { type: 'tool.start'; call: Call }
  | { type: 'tool.end'; call: Call; result: CallResult }
  /** It has failed the agent, whether or not it had started. */
  | { type: 'tool.failed'; call: Call; message: string }
  /** `errand` is the call that this actor carries out, if it is an agent called as a tool. */
  | { type: 'entry'; entry: Entry; lines: NamedLine[]; errand: Call | undefined }
  /** Of a reply that is still arriving, so not yet committed. */
  | { type: 'stream'; piece: Piece; errand: Call | undefined };

export type Piece =
  { type: 'begin' } | { type: 'text'; text: string; itemId?: string } | { type: 'raw'; event: unknown; source: string };
