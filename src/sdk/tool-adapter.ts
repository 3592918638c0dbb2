/** From the options of `tool()` to the runtime's `Tool`. */

import { randomUUID } from 'node:crypto';
import type { Call } from '../../machines/conversation.ts';
import { argumentText } from '../../machines/conversation.ts';
import { realSignal } from '../abort.ts';
import { readInput } from '../agent/calls/input.ts';
import { toJson, withoutStack } from '../agent/calls/output.ts';
import type { CallSite, Guardrail, Mishap, Tool } from '../agent/definition.ts';
import { Fatal } from '../agent/fatal.ts';
import { notices } from '../agent/notices.ts';
import type { RunContext } from '../agent/run-context.ts';
import { parseJson } from '../model/json.ts';
import type { Schema } from '../schema/schema.ts';
import type { AnyAgent } from './agent.ts';
import { InvalidToolInputError, ToolTimeoutError } from './errors.ts';
import type { ToolGuardrail, ToolInputGuardrailData } from './guardrails.ts';
import { approvalItem, callItem } from './results/run-items.ts';
import { sessionOf } from './sandbox/session.ts';
import type { ToolParameters } from './schemas.ts';
import type { CallableOptions, Enabled, ToolCallDetails, ToolOptions } from './tool.ts';
import { toParts } from './translation/items.ts';

type Options = ToolOptions<ToolParameters>;

const isJson = (call: Call) => parseJson(argumentText(call)) !== undefined;

/** An agent of a task file has only a name. */
export const agentIn = (callSite: CallSite): AnyAgent => callSite.agent.userObject as AnyAgent;

export function runtimeTool(name: string, input: Schema, options: Options): Tool {
  return {
    name,
    input,
    description: options.description,
    idempotent: options.idempotent ?? false,
    unknownOutcome: options.unknownOutcome ?? 'model',
    polls: options.polls ?? false,
    timeoutMs: options.timeoutMs,
    deferred: options.deferLoading || undefined,
    ...safeguards(options),
    action: {
      kind: 'function',
      async execute({ context }, parsed, { call, access, idempotencyKey, signal }) {
        let replaced: { signal: AbortSignal } | undefined;
        const value = await options.execute(parsed, context, {
          idempotencyKey,
          toolCall: callItem(call),
          // Made only for a tool that reads it.
          get signal() {
            return replaced ? replaced.signal : realSignal(signal);
          },
          set signal(other) {
            replaced = { signal: other };
          },
          ...(access && { sandbox: sessionOf(access, realSignal(signal)) }),
        });
        return { value, parts: toParts(value) };
      },
    },
  };
}

/** What stands around a call, whoever carries it out. */
export function safeguards(options: Partial<Options>) {
  return {
    ...callable(options),
    inputGuardrails: (options.inputGuardrails ?? []).map(guardrail),
    outputGuardrails: (options.outputGuardrails ?? []).map(guardrail),
    // Text that is not JSON is the model's slip, and never the tool's error.
    explain: async (callSite, mishap) => (isJson(mishap.call) ? explain(options, callSite.context, mishap) : undefined),
  } satisfies Partial<Tool>;
}

export function enabledBy(isEnabled: Enabled<unknown> | undefined): Tool['isEnabled'] {
  if (isEnabled === undefined || isEnabled === true) return undefined;
  return async (callSite) =>
    isEnabled && Boolean(await isEnabled({ runContext: callSite.context, agent: agentIn(callSite) }));
}

export function callable({
  isEnabled,
  needsApproval,
  onApproval,
  approvalTimeoutMs,
}: CallableOptions<unknown, unknown>) {
  const ask: Tool['needsApproval'] = async (callSite, call, input) => {
    if (typeof needsApproval === 'function' && !(await needsApproval(callSite.context, input, call.callId)))
      return false;
    const decision = await onApproval?.(callSite.context, approvalItem(call, agentIn(callSite)));
    return decision ? !decision.approve && (decision.reason ?? '') : true;
  };
  return { isEnabled: enabledBy(isEnabled), needsApproval: needsApproval ? ask : undefined, approvalTimeoutMs };
}

function guardrail<Subject extends { call: Call }>(
  given: ToolGuardrail<ToolInputGuardrailData & Omit<Subject, 'call'>>,
): Guardrail<Subject> {
  return {
    name: given.name,
    async check(callSite, { call, ...rest }) {
      const { behavior, outputInfo } = await given.run({
        ...rest,
        context: callSite.context,
        agent: agentIn(callSite),
        toolCall: callItem(call),
      });
      return {
        verdict: toJson({ behavior, outputInfo }),
        trips: behavior.type === 'throwException',
        replacement: behavior.type === 'rejectContent' ? behavior.message : undefined,
      };
    },
  };
}

async function explain(options: Partial<Options>, context: RunContext, mishap: Mishap): Promise<string | undefined> {
  const { name } = mishap.call;
  if (mishap.kind === 'timeout') {
    const detail = { toolName: name, timeoutMs: options.timeoutMs ?? 0 };
    const error = new ToolTimeoutError(detail);
    if (options.timeoutBehavior === 'raise_exception')
      throw new Fatal({ code: 'tool-timeout', message: error.message, detail });
    return options.timeoutErrorFunction?.(context, error);
  }
  const cause = mishap.kind === 'threw' ? mishap.error : new InvalidToolInputError(mishap.problem);
  if (options.errorFunction === null)
    throw new Fatal({ code: 'tool', message: notices.threw(name, withoutStack(cause)) }, { cause });
  return options.errorFunction?.(context, cause, { toolCall: callItem(mishap.call) });
}

export async function invoke(
  tool: Tool,
  options: Options,
  context: RunContext,
  input: string,
  details: Partial<ToolCallDetails> = {},
) {
  const call: Call = { type: 'call', callId: randomUUID(), name: tool.name, arguments: input };
  const read = await readInput(tool.input, call);
  if (!read.ok)
    return (await explain(options, context, { kind: 'arguments', call, problem: read.problem })) ?? read.problem;
  try {
    return await options.execute(read.value, context, {
      toolCall: callItem(call),
      idempotencyKey: call.callId,
      signal: new AbortController().signal,
      ...details,
    });
  } catch (error) {
    if (options.errorFunction === null) throw error;
    return (await explain(options, context, { kind: 'threw', call, error })) ?? notices.hiddenFailure(tool.name);
  }
}
