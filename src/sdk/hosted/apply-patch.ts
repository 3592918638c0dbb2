/** The Responses API's patches, carried out by the user's own `Editor`. */
import { realSignal } from '../../abort.ts';
import type { RunContext } from '../../agent/run-context.ts';
import { patchInput, patchOperation } from '../../tools/hosted/patch-calls.ts';
import { carriedOut } from '../../tools/hosted/tools.ts';
import { asWire } from '../../tools/hosted/wire.ts';
import { applyHunks } from '../../tools/patch/hunks.ts';
import { checked } from '../errors.ts';
import { checkOptions } from '../options.ts';
import type { ApplyPatchOperation } from '../protocol.ts';
import type { ToolCallDetails } from '../tool.ts';
import { inSdkTerms, LOCAL_RULES, type LocalOptions, localTool, UNSUPPORTED } from './local.ts';
import { methods } from './rules.ts';
import { type ApplyPatchTool, nativeUserObject } from './types.ts';

export interface ApplyPatchResult {
  status?: 'completed' | 'failed';
  output?: string;
}

/** All but `runContext` is ours. */
export type EditorInvocationContext = { runContext: RunContext } & Pick<ToolCallDetails, 'idempotencyKey' | 'signal'>;

type Edit<Type> = (
  operation: Extract<ApplyPatchOperation, { type: Type }>,
  context?: EditorInvocationContext,
  // biome-ignore lint/suspicious/noConfusingVoidType: An editor may return nothing.
) => Promise<ApplyPatchResult | void>;

export interface Editor {
  createFile: Edit<'create_file'>;
  updateFile: Edit<'update_file'>;
  deleteFile: Edit<'delete_file'>;
}

export function applyPatchTool<Context = unknown>(
  options: LocalOptions<ApplyPatchOperation, Context> & { editor: Editor },
): ApplyPatchTool {
  const known = { ...LOCAL_RULES, editor: methods('createFile', 'updateFile', 'deleteFile') };
  checked('applyPatchTool', () => checkOptions(options, known, { unsupported: UNSUPPORTED, required: ['editor'] }));
  const wire = asWire({ type: 'apply_patch' });
  const tool = localTool(
    wire,
    inSdkTerms(patchInput),
    options,
    async ({ context }, input, { idempotencyKey, signal }) => {
      const details = { runContext: context, idempotencyKey, signal: realSignal(signal) };
      const { status, output = '' } = (await edit(options.editor, input as ApplyPatchOperation, details)) ?? {};
      if (status === 'failed') throw new Error(output || 'The patch was not applied.');
      return carriedOut(String(output));
    },
  );
  return nativeUserObject('apply_patch', tool);
}

function edit(editor: Editor, operation: ApplyPatchOperation, context: EditorInvocationContext) {
  if (operation.type === 'create_file') return editor.createFile(operation, context);
  return operation.type === 'update_file'
    ? editor.updateFile(operation, context)
    : editor.deleteFile(operation, context);
}

/** For an `Editor`: a file's text after an operation's `diff`. Throws if the diff does not fit. */
export function applyDiff(input: string, diff: string, mode: 'default' | 'create' = 'default'): string {
  const operation = patchOperation({ type: mode === 'create' ? 'create_file' : 'update_file', path: 'the file', diff });
  // As in the SDK, a new file gets no newline that its diff did not ask for.
  if (operation.type === 'add') return operation.text.replace(/\n$/, '');
  return operation.type === 'update' ? applyHunks(operation.path, input, operation.hunks) : input;
}
