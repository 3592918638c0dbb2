/** Joins an agent's effects to its workspace: whatever changes the files is committed with the snapshot of them. */

import type { AgentContext } from '../../machines/agent-events.ts';
import type { CallResult } from '../../machines/conversation.ts';
import type { WorkspaceState } from '../../machines/workspace.ts';
import { realSignal } from '../abort.ts';
import { TroupeError } from '../errors.ts';
import type { Entry } from '../runtime/entry.ts';
import type { Start } from '../runtime/messages.ts';
import { SandboxLost } from '../sandbox/sandbox.ts';
import { MAX_LOSSES, type SandboxAccess } from '../workspace/sandbox-access.ts';
import { told } from './calls/results.ts';
import type { Tool } from './definition.ts';
import type { AgentResult, EffectContext } from './effect-context.ts';
import { callback, Fatal } from './fatal.ts';
import { recollect } from './memory.ts';
import { notices } from './notices.ts';
import { describeWorkspace, HOW_TO_WORK } from './turn/sandbox-prompt.ts';

/** How many of the latest long outputs a new sandbox is given. */
const KEPT_OUTPUTS = 8;
/** These are about one agent's workspace. Any other trouble is the worker's or the store's, and fails no agent. */
const OWN_FAULTS = [
  'workspace',
  'sandbox-refused',
  'sandbox-file',
  'sandbox-command',
  'snapshot-path',
  'snapshot-size',
];

export const workspaceIn = (entry: Entry): WorkspaceState | undefined => (entry.context as AgentContext).workspace;

/** A copy of another actor's: its files, and none of its processes. */
export function workspaceGiven({ workspace }: Start): WorkspaceState | undefined {
  return workspace ? { ...(workspace as WorkspaceState), last: undefined, recalled: undefined } : undefined;
}

const isOwnFault = (error: unknown): error is TroupeError =>
  error instanceof TroupeError && OWN_FAULTS.includes(error.code);

export function asFailure(cause: unknown): never {
  throw isOwnFault(cause) ? new Fatal({ code: 'workspace', message: cause.message }, { cause }) : cause;
}

/** Sets the workspace up if that has not been done, so that a failure there costs no model call. */
export async function surveyWorkspace(ctx: EffectContext) {
  const { workspace, callSite, signal } = ctx;
  const { id, name, sandbox } = callSite.agent;
  const survey = sandbox && (await workspace?.survey(id, realSignal(signal)).catch(asFailure));
  if (!survey) return undefined;
  const { isMemoryOnly } = survey.sandbox;
  const { base = isMemoryOnly ? '' : HOW_TO_WORK, capabilities } = await callback(`The capabilities of ${name}`, () =>
    sandbox.instructions(callSite),
  );
  const instructions = [base, ...capabilities, !isMemoryOnly && describeWorkspace(survey)].filter(Boolean).join('\n\n');
  const { state, items: recalled, isNew: isNewlyRecalled } = await recollect(ctx, survey.state);
  return { instructions, recalled, isNewlyRecalled, news: state === workspace?.state ? undefined : state };
}

interface Attempts {
  run(access: SandboxAccess): Promise<AgentResult | undefined>;
  /** What stands in for a call that lost its sandbox, unless it can be run again. */
  cutOff(): AgentResult | undefined;
}

export async function inSandbox(ctx: EffectContext, number: number, tool: Tool, { run, cutOff }: Attempts) {
  const { workspace, callSite, transcript, signal } = ctx;
  if (!workspace)
    throw new Fatal({ code: 'workspace', message: `${callSite.agent.name} had no sandbox when this run began.` });
  for (let losses = 1; ; losses++) {
    try {
      const visit = { call: number, kept: () => longOutputs(ctx, number), use: run, isKept };
      const { result, state, lostProcesses } = await workspace.visit(callSite.agent.id, visit, realSignal(signal));
      if (result?.event.type !== 'call.finished' || !state) return result;
      const items = result.items?.map((item) => (lostProcesses && item.type === 'result' ? warned(item) : item));
      return { event: { ...result.event, workspace: state }, items };
    } catch (error) {
      if (isOwnFault(error) && !workspace.hasNotBegun(number))
        return told(transcript, number, 'mistake', notices.notStored(error.message));
      if (!(error instanceof SandboxLost) || signal.aborted) return asFailure(error);
      const inPlace = workspace.hasNotBegun(number) ? undefined : cutOff();
      if (inPlace) return inPlace;
      if (losses === MAX_LOSSES)
        return told(transcript, number, 'mistake', notices.sandboxKeepsDying(tool.name, error.message));
    }
  }
}

const isKept = (result: AgentResult | undefined) =>
  result?.event.type === 'call.finished' && result.event.result !== 'unknown';

function warned(result: CallResult): CallResult {
  const [{ output }, text] = [result, notices.lostProcesses];
  return {
    ...result,
    json: undefined,
    output: typeof output === 'string' ? output + text : [...output, { type: 'text', text }],
  };
}

function longOutputs({ transcript, callSite }: EffectContext, before: number): string[] {
  const keys: string[] = [];
  for (let call = before - 1; call >= 0 && keys.length < KEPT_OUTPUTS; call--) {
    const whole = transcript.resultOf(call)?.whole;
    if (whole && callSite.agent.tools.get(transcript.call(call).name)?.sandbox === 'command') keys.push(whole);
  }
  return keys;
}
