/** How many tokens a request can take, told without a tokenizer, since every model has its own. */
import type { ConversationItem } from '../../machines/conversation.ts';
import type { ModelRequest } from '../model/model.ts';
import type { ModelSettings } from '../model/settings.ts';

/** The output cap of a call that has none, under a budget in tokens or dollars. Without one there is no bound. */
export const DEFAULT_MAX_TOKENS = 4096;

/** For what a chat template puts around the request. */
const FRAME_BYTES = 128;
/** An image's tokens do not follow from its bytes, and those of a file elsewhere are not known. */
const ATTACHMENT_BYTES = 16_000;

/** An image; one that the model made; and a skill for a hosted shell. */
const ENCODED: unknown[] = ['image', 'image_generation_call', 'base64'];
const MAY_BE_ENCODED = new RegExp(`"type":"(file|${ENCODED.join('|')})"`);

const measured = new WeakMap<object, number>();

/** Items and tools never change, so a long conversation is measured once and not at each turn. */
function bytesOf(value: object): number {
  let bytes = measured.get(value);
  if (bytes === undefined) {
    bytes = measure(value);
    measured.set(value, bytes);
  }
  return bytes;
}

function measure(value: object): number {
  // Most are plain text, and a replacer makes serialising several times slower.
  const whole = JSON.stringify(value);
  if (!MAY_BE_ENCODED.test(whole)) return Buffer.byteLength(whole);
  let attachments = 0;
  const json = JSON.stringify(value, (_, part) => {
    const isOpaque = ENCODED.includes(part?.type) || (part?.type === 'file' && !String(part.url).startsWith('data:'));
    if (isOpaque) attachments += 1;
    return isOpaque ? null : part;
  });
  return Buffer.byteLength(json) + attachments * ATTACHMENT_BYTES;
}

export const bytesOfAll = (values: readonly object[]): number => values.reduce((sum, each) => sum + bytesOf(each), 0);

/** A token is at least a byte, so this is also the most tokens that the request's text can be. */
export function bytesOfRequest({ instructions = '', items, tools, output, settings }: ModelRequest): number {
  const extras = [output, settings.providerData].filter((extra) => extra !== undefined);
  return FRAME_BYTES + Buffer.byteLength(instructions) + bytesOfAll(items) + bytesOfAll(tools) + bytesOfAll(extras);
}

/** Prose has about four bytes to a token, and code and JSON nearer three. */
export const likelyTokens = (bytes: number): number => Math.ceil(bytes / 3.5);

/** The server puts the tokens of earlier reasoning back into the prompt, though the request may hold only its id. */
export const hasReasoning = (items: readonly ConversationItem[]): boolean =>
  items.some(({ type }) => type === 'reasoning');

export function outputCapOf({ maxTokens, providerData = {} }: ModelSettings): number | undefined {
  const { max_output_tokens, max_completion_tokens, max_tokens } = providerData;
  const caps = [maxTokens, max_output_tokens, max_completion_tokens, max_tokens].filter(
    (cap) => typeof cap === 'number',
  );
  return caps.length > 0 ? Math.max(...caps) : undefined;
}
