import type { z } from 'zod';
import { realSignal } from '../../abort.ts';
import { PLAIN_TOOL } from '../../agent/calls/built-in-tools.ts';
import type { Returned } from '../../agent/calls/results.ts';
import type { CallSite, Tool } from '../../agent/definition.ts';
import { messageOf, TroupeError } from '../../errors.ts';
import { toSchema } from '../../schema/schema.ts';
import type { SandboxAccess } from '../../workspace/sandbox-access.ts';

/** Something that an agent can do in its sandbox, and how it is told to. */
export interface Capability {
  tools: Tool[];
  instructions: string;
}

interface SandboxTool<Input>
  extends Pick<Tool, 'name' | 'description' | 'sandbox'>,
    Partial<Pick<Tool, 'polls' | 'idempotent' | 'native'>> {
  parameters: z.ZodType<Input> | Tool['input'];
  needsApproval?: (input: Input) => boolean;
  execute(input: Input, access: SandboxAccess, signal: AbortSignal, callSite: CallSite): Promise<Returned>;
}

export function sandboxTool<Input>({ parameters, needsApproval, execute, ...rest }: SandboxTool<Input>): Tool {
  return {
    ...PLAIN_TOOL,
    ...rest,
    // A strict schema would have the model write out every option on every call.
    input: 'safeParse' in parameters ? toSchema(parameters, { strict: false }) : parameters,
    needsApproval: needsApproval && (async (_callSite, _call, input) => needsApproval(input as Input)),
    // These errors are written for the model, so it sees them even where those of other tools are hidden.
    explain: async (_callSite, mishap) =>
      mishap.kind === 'threw' && mishap.error instanceof TroupeError ? messageOf(mishap.error) : undefined,
    action: {
      kind: 'function',
      async execute(callSite, input, { access, signal }) {
        if (!access) throw new Error(`${rest.name} needs a sandbox`);
        return execute(input as Input, access, realSignal(signal), callSite);
      },
    },
  };
}
