/** Running a function tool, and what becomes of a call that was cut off. */

import { onAbort, realSignal, type Signal } from '../../abort.ts';
import { sha256 } from '../../hash.ts';
import type { SandboxAccess } from '../../workspace/sandbox-access.ts';
import type { Tool } from '../definition.ts';
import type { AgentResult, EffectContext } from '../effect-context.ts';
import { isFatal } from '../fatal.ts';
import { notices } from '../notices.ts';
import { inSandbox } from '../sandboxed.ts';
import { readInput, toolOf } from './input.ts';
import { holdIfInDoubt } from './restored.ts';
import { type Returned, returned, threw, told, wentWrong } from './results.ts';
import { isUnavailable } from './served-tools.ts';

const TIMED_OUT = Symbol('timed out');

/** Resolves to `undefined` for a call that was stopped, and that whoever goes on with the run can simply make again. */
export async function runTool(ctx: EffectContext, number: number): Promise<AgentResult | undefined> {
  const tool = toolOf(ctx, ctx.transcript.call(number));
  const held = ctx.services.run.inDoubtSince !== undefined && (await holdIfInDoubt(ctx, number, tool));
  if (held) return held;
  if (!tool.sandbox) return attempt(ctx, number, tool);
  return inSandbox(ctx, number, tool, {
    run: (access) => attempt(ctx, number, tool, access),
    cutOff: () => afterCutOff(ctx, number, tool),
  });
}

async function attempt(
  ctx: EffectContext,
  number: number,
  tool: Tool,
  access?: SandboxAccess,
): Promise<AgentResult | undefined> {
  const { services, callSite, transcript } = ctx;
  const call = transcript.call(number);
  const { action, timeoutMs, idempotent } = tool;
  const read = await readInput(tool.input, call);
  if (!read.ok) return wentWrong(ctx, number, tool, { kind: 'arguments', call, problem: read.problem }, read.problem);
  if (action.kind !== 'function') throw new Error(`${tool.name} is no longer a function`);
  ctx.signal.throwIfAborted();
  if (services.stopping?.aborted) return undefined;

  const idempotencyKey = sha256(`${services.run.nonce} ${ctx.actor} ${number}`).slice(0, 32);
  const execute = (signal: Signal) => action.execute(callSite, read.value, { call, idempotencyKey, signal, access });
  const signal = services.stopping ? AbortSignal.any([realSignal(ctx.signal), services.stopping]) : ctx.signal;
  let outcome: Returned | typeof TIMED_OUT;
  try {
    outcome = await (timeoutMs === undefined
      ? execute(signal)
      : within(timeoutMs, { signal, dropped: ctx.signal }, execute));
  } catch (error) {
    if (isFatal(error) || isUnavailable(error) || ctx.signal.aborted) throw error;
    access?.sandbox.lost.throwIfAborted();
    if (signal.aborted) return afterCutOff(ctx, number, tool);
    const cutOff = wasCutOff(error) ? afterCutOff(ctx, number, tool) : undefined;
    return cutOff ?? threw(ctx, number, tool, error);
  }
  if (outcome !== TIMED_OUT) return returned(ctx, number, tool, outcome);
  const usual = notices.timedOut(tool.name, timeoutMs ?? 0, !idempotent);
  return wentWrong(ctx, number, tool, { kind: 'timeout', call }, usual, !idempotent);
}

/** A result in place of a call that may have been part way through, or `undefined` if it can simply be run again. */
export function afterCutOff(
  { transcript }: Pick<EffectContext, 'transcript'>,
  number: number,
  tool: Tool | undefined,
): AgentResult | undefined {
  const terms = transcript.call(number).served ?? tool;
  if (terms?.idempotent) return undefined;
  if (terms?.unknownOutcome === 'person') return { event: { type: 'call.asked', call: number, kind: 'unknown' } };
  const notice = notices.unknownOutcome(transcript.call(number).name) + (tool?.sandbox ? notices.rolledBack : '');
  return told(transcript, number, 'unknown', notice);
}

/**
 * An interrupt sent to the whole process group also ends the programs that a tool has started. And a host may give up
 * on a call that an uncaught error has left hanging, or a server's connection may break.
 */
const wasCutOff = (error: unknown) =>
  (error instanceof Error && 'code' in error && error.code === 'cut-off') ||
  (error instanceof Error && 'signal' in error && error.signal === 'SIGINT');

/** A tool that ignores its signal is left behind. `dropped` says that no one waits for it any more. */
async function within<Result>(
  ms: number,
  { signal, dropped }: Record<'signal' | 'dropped', Signal>,
  action: (signal: AbortSignal) => Promise<Result>,
) {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<typeof TIMED_OUT>((resolve) => {
    timer = setTimeout(() => {
      resolve(TIMED_OUT);
      controller.abort(new DOMException('The tool timed out', 'TimeoutError'));
    }, ms);
  });
  onAbort(dropped, () => clearTimeout(timer));
  try {
    return await Promise.race([timeout, action(AbortSignal.any([realSignal(signal), controller.signal]))]);
  } finally {
    clearTimeout(timer);
  }
}
