import type { CheckEvent, Verdict } from '../../machines/check.ts';
import { NO_TALLY } from '../../machines/tally.ts';
import { verdictIn } from '../../supervisors/verify.ts';
import { realSignal } from '../abort.ts';
import { toJson } from '../agent/calls/output.ts';
import { callback, Fatal, isFatal } from '../agent/fatal.ts';
import type { RunContext } from '../agent/run-context.ts';
import type { RunServices } from '../agent/run-services.ts';
import { asFailure, workspaceGiven } from '../agent/sandboxed.ts';
import type { CommandCheck } from '../plan/plan.ts';
import type { Start } from '../runtime/messages.ts';
import type { Executor } from '../runtime/role.ts';
import type { Code } from './code.ts';

/** A `Fatal` fails the check. Any other error is the worker's. */
type Judge = (signal: AbortSignal, context: RunContext) => Promise<Verdict>;

const unfit = (message: string) => new Fatal({ code: 'verifier', message });

export function byFunction(name: string, code: Code, start: Start): Judge {
  const verifier = code.verifiers.get(name);
  if (!verifier) throw new Error(`The verifier ${name} is not loaded`);
  return async (signal, context) => {
    const about = {
      input: String(start.input),
      item: start.heritage?.item,
      context,
      signal,
    };
    const verdict = verdictIn(toJson(await callback(name, () => verifier(start.given ?? null, about))));
    if (verdict) return verdict;
    throw unfit(`${name} must return { accepted, reason }, with true or false in "accepted".`);
  };
}

export function byCommand({ workspaces }: RunServices, check: CommandCheck, start: Start): Judge {
  return async (signal) => {
    const workspace = workspaceGiven(start);
    if (workspaces && workspace)
      return workspaces.judge(check, workspace, start.heritage?.item, signal).catch(asFailure);
    throw unfit(`\`${check.command}\` has no workspace to run on: the answer came from no agent with a sandbox.`);
  };
}

/** The code behind the check machine's one effect. A verifier only looks, so after a crash it simply looks again. */
export function checkExecutor({ redact, contextOf }: RunServices, judge: Judge): Executor {
  async function check(signal: AbortSignal): Promise<CheckEvent> {
    try {
      const verdict = await judge(signal, contextOf(NO_TALLY));
      return { type: 'check.answered', verdict: { ...verdict, reason: redact(verdict.reason) } };
    } catch (error) {
      if (!isFatal(error)) throw error;
      return { type: 'work.failed', error: { code: 'verifier', message: redact(error.message) } };
    }
  }
  return {
    perform: async (_, signal) => ({ event: await check(realSignal(signal)) }),
    comeBack: () => ({ event: { type: 'again' } }),
    cancel: () => ({ event: { type: 'cancel' } }),
    record() {},
    hear: () => undefined,
    witness() {},
    recover: () => undefined,
  };
}
