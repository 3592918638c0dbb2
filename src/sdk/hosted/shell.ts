/** The Responses API's shell: in a container of OpenAI's, or carried out by the user's own `Shell`. */

import { realSignal } from '../../abort.ts';
import type { HostedShellEnvironment } from '../../plan/hosted.ts';
import { type CommandOutput, shellInput, shellResult } from '../../tools/hosted/shell-calls.ts';
import { hostedTool } from '../../tools/hosted/tools.ts';
import { asWire } from '../../tools/hosted/wire.ts';
import { checked } from '../errors.ts';
import { checkOptions, oneOf, rules } from '../options.ts';
import type { ShellAction, ShellOutputResult } from '../protocol.ts';
import type { ToolCallDetails } from '../tool.ts';
import { inSdkTerms, LOCAL_RULES, type LocalOptions, localTool, UNSUPPORTED } from './local.ts';
import { byType, each, methods, refuseIf, shape, TEXTS } from './rules.ts';
import { nativeUserObject, type ShellTool } from './types.ts';

export interface ShellResult {
  /** One for each command. */
  output: ShellOutputResult[];
  maxOutputLength?: number;
}

export interface Shell {
  /** `details` is ours. */
  run(action: ShellAction, details?: Pick<ToolCallDetails, 'idempotencyKey' | 'signal'>): Promise<ShellResult>;
}

interface LocalShellOptions<Context> extends LocalOptions<ShellAction, Context> {
  shell: Shell;
  environment?: { type: 'local'; skills?: { name: string; description: string; path: string }[] };
}

interface HostedShellOptions {
  name?: string;
  environment: HostedShellEnvironment;
  shell?: never;
}

const { text } = rules;
const SECRET = { domain: text, name: text, value: text };
const SOURCE = { type: oneOf('base64'), mediaType: oneOf('application/zip'), data: text };
const LOCAL_SKILL = { name: text, description: text, path: text };

const ENVIRONMENT = byType({
  local: [{ skills: each(shape(LOCAL_SKILL, Object.keys(LOCAL_SKILL))) }],
  container_reference: [{ containerId: text }, ['containerId']],
  container_auto: [
    {
      fileIds: TEXTS,
      memoryLimit: oneOf('1g', '4g', '16g', '64g', null),
      networkPolicy: byType({
        disabled: [{}],
        allowlist: [
          { allowedDomains: TEXTS, domainSecrets: each(shape(SECRET, Object.keys(SECRET))) },
          ['allowedDomains'],
        ],
      }),
      skills: each(
        byType({
          skill_reference: [{ skillId: text, version: text }, ['skillId']],
          inline: [
            { name: text, description: text, source: shape(SOURCE, Object.keys(SOURCE)) },
            ['name', 'description', 'source'],
          ],
        }),
      ),
    },
  ],
});

const isHosted = (options: LocalShellOptions<never> | HostedShellOptions): options is HostedShellOptions =>
  (options.environment?.type ?? 'local') !== 'local';

export function shellTool<Context = unknown>(options: LocalShellOptions<Context> | HostedShellOptions): ShellTool {
  return checked('shellTool', () => {
    checkOptions(
      options,
      { ...LOCAL_RULES, shell: methods('run'), environment: ENVIRONMENT },
      { unsupported: UNSUPPORTED },
    );
    if (isHosted(options)) {
      const { name, environment, ...rest } = options;
      const [stray] = Object.entries(rest).find(([, value]) => value !== undefined) ?? [];
      refuseIf(stray, `OpenAI runs the commands of a container without asking, so it takes no "${stray}".`);
      return nativeUserObject('shell', hostedTool({ type: 'shell', environment }, name));
    }
    const { shell, environment = { type: 'local' } } = options;
    refuseIf(!shell, 'it needs a "shell" to run the commands, or a container as its "environment".');
    const wire = asWire({ type: 'shell', environment });
    const tool = localTool(
      wire,
      inSdkTerms(shellInput),
      options,
      async ({ services }, input, { idempotencyKey, signal }) => {
        const action = input as ShellAction;
        const result = await shell.run(action, { idempotencyKey, signal: realSignal(signal) });
        if (!Array.isArray(result?.output)) throw new Error('The shell returned no "output" list.');
        return shellResult(
          result.output.map(outputOf),
          result.maxOutputLength ?? action.maxOutputLength,
          services.redact,
        );
      },
    );
    return nativeUserObject('shell', tool);
  });
}

/** A command that a signal ended has no exit code, and the API needs one. */
const outputOf = ({ stdout, stderr, outcome }: ShellOutputResult): CommandOutput => ({
  stdout: String(stdout ?? ''),
  stderr: String(stderr ?? ''),
  outcome: outcome?.type === 'timeout' ? { type: 'timeout' } : { type: 'exit', exit_code: outcome?.exitCode ?? 1 },
});
