/** One tool of a server, as the runtime calls it. */

import type { Call, JsonObject, Part } from '../../../machines/conversation.ts';
import { isObject } from '../../../machines/json.ts';
import { realSignal } from '../../abort.ts';
import { PLAIN_TOOL } from '../../agent/calls/built-in-tools.ts';
import { Unavailable } from '../../agent/calls/served-tools.ts';
import type { Asker, Tool } from '../../agent/definition.ts';
import type { RunContext } from '../../agent/run-context.ts';
import { TroupeError } from '../../errors.ts';
import { type Schema, toSchema } from '../../schema/schema.ts';
import { partsOf } from './content.ts';
import { DEFAULT_TIMEOUT_MS } from './endpoint.ts';
import type { McpTool, ToolResult } from './protocol.ts';
import { isReader } from './readers.ts';
import type { Server } from './server.ts';

/** A call that is safe to repeat may be the very thing that kills its server. */
const MAX_CUT_OFFS = 3;
const IDEMPOTENCY_KEY = 'troupe/idempotencyKey';

/** A server as one agent uses it. */
export interface Source {
  name: string;
  /** Absent for a server that a program implements itself. */
  server: Server | undefined;
  list(): Promise<McpTool[]>;
  call(
    context: RunContext,
    tool: string,
    args: JsonObject,
    options: { meta: JsonObject; signal: AbortSignal },
  ): Promise<ToolResult>;
  /** Whether the agent is offered the tool. */
  admits(asker: Asker, tool: McpTool): boolean | Promise<boolean>;
  /** Approval, guardrails and the like. */
  optionsOf(tool: McpTool): Partial<Tool>;
  /** Whether what it says of its own tools is believed. */
  isTrusted: boolean;
  isStrict?: boolean;
  prefersStructured?: boolean;
  /** What a call gives, where `parts` are what the model could be shown. It may throw. */
  present(result: ToolResult, parts: Part[]): { value: unknown; parts?: Part[] };
}

const cutOffs = new WeakMap<Call, number>();

export function toolFrom(source: Source, listed: McpTool, name: string): Tool {
  const { server } = source;
  const { readOnlyHint, idempotentHint } = listed.annotations ?? {};
  const idempotent = isReader(listed) || (source.isTrusted && (readOnlyHint === true || idempotentHint === true));
  const redact = server?.redact ?? ((text: string) => text);
  return {
    ...PLAIN_TOOL,
    name,
    server: source.name,
    description: listed.description ?? '',
    input: schemaOf(listed, source.isStrict === true),
    idempotent,
    timeoutMs: server && (server.endpoint.timeoutMs ?? DEFAULT_TIMEOUT_MS),
    ...source.optionsOf(listed),
    action: {
      kind: 'function',
      async execute({ context }, input, { call, idempotencyKey, signal }) {
        const args = input as JsonObject;
        const asking =
          server && isReader(listed)
            ? listed.read(server, args)
            : source.call(context, listed.name, args, {
                meta: { [IDEMPOTENCY_KEY]: idempotencyKey },
                signal: realSignal(signal),
              });
        const result = await asking.catch((error: unknown) =>
          Promise.reject(idempotent ? counted(call, error) : error),
        );
        const parts = partsOf(result, source.prefersStructured);
        return source.present(
          result,
          parts.map((part) => (part.type === 'text' ? { ...part, text: redact(part.text) } : part)),
        );
      },
    },
  };
}

/** For a call that is safe to repeat, being cut off is as good as not being sent, but for the last time. */
function counted(call: Call, error: unknown): unknown {
  if (!(error instanceof TroupeError) || error.code !== 'cut-off') return error;
  const count = (cutOffs.get(call) ?? 0) + 1;
  cutOffs.set(call, count);
  if (count < MAX_CUT_OFFS) return new Unavailable(error.message, { isLasting: false });
  return new Error(`${error.message} (${count} times)`);
}

/** A schema that cannot be compiled here is left for the server to enforce, rather than cost the agent its tool. */
function schemaOf({ inputSchema }: McpTool, isStrict: boolean): Schema {
  const schema = { ...inputSchema, type: 'object', properties: inputSchema?.properties ?? {} } as JsonObject;
  try {
    return toSchema(schema, { strict: isStrict });
  } catch {
    const problem = 'they must be an object';
    return {
      schema,
      strict: false,
      check: async (value) => (isObject(value) ? { ok: true, value } : { ok: false, problem }),
    };
  }
}
