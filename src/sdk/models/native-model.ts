import { EventEmitter, on } from 'node:events';
import type { JsonObject } from '../../../machines/conversation.ts';
import { realSignal } from '../../abort.ts';
import { UsageError } from '../../errors.ts';
import type * as ours from '../../model/model.ts';
import { usageOf } from '../../model/usage.ts';
import { describeTool } from '../hosted/serialized.ts';
import type { OutputModelItem, StreamEvent } from '../protocol.ts';
import { fromItems, toItems } from '../translation/items.ts';
import { mergeSettings } from './settings.ts';
import { threadIn } from './thread.ts';
import type { Model, ModelRequest, ModelResponse } from './types.ts';

/**
 * One of our models with the SDK's methods as well. A run uses `respond` and translates nothing; the other two are for
 * users who call, wrap or extend a model.
 */
export class NativeModel implements Model, ours.Model {
  readonly #model: ours.Model;

  constructor(model: ours.Model) {
    this.#model = model;
  }

  /** The model inside, unless a subclass or a spy has replaced one of the SDK's methods and so expects to be called. */
  static unwrap(model: Model): ours.Model | undefined {
    const { getResponse, getStreamedResponse } = NativeModel.prototype;
    const isIntact = model.getResponse === getResponse && model.getStreamedResponse === getStreamedResponse;
    return isIntact && #model in model ? model.#model : undefined;
  }

  respond(request: ours.ModelRequest): Promise<ours.ModelReply> {
    return this.#model.respond(request);
  }

  async getResponse(request: ModelRequest): Promise<ModelResponse> {
    return toResponse(await this.respond(toRequest(request)));
  }

  async *getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
    const asked = toRequest(request);
    const reader = new AbortController();
    const emitter = new EventEmitter();
    const events = on(emitter, 'event');
    const emit = (event: StreamEvent) => emitter.emit('event', event);
    emit({ type: 'response_started' });
    this.respond({
      ...asked,
      signal: AbortSignal.any([realSignal(asked.signal), reader.signal]),
      onText: (delta) => emit({ type: 'output_text_delta', delta }),
      onEvent: (event, source) => emit({ type: 'model', event, providerData: { rawModelEventSource: source } }),
    }).then(
      (reply) => {
        const { responseId: id = '', output, ...rest } = toResponse(reply);
        emit({ type: 'response_done', response: { ...rest, id, output: output as OutputModelItem[] } });
      },
      (error: unknown) => reader.signal.aborted || emitter.emit('error', error),
    );
    try {
      for await (const [event] of events as AsyncIterable<[StreamEvent]>) {
        yield event;
        if (event.type === 'response_done') return;
      }
    } finally {
      reader.abort();
    }
  }
}

function toRequest(request: ModelRequest): ours.ModelRequest {
  const { input, tools = [], handoffs = [], outputType = 'text' } = request;
  if (Reflect.get(request, 'prompt')) throw new UsageError('prompt is not supported. Send systemInstructions.');
  const transfers = handoffs.map((handoff) => ({
    name: handoff.toolName,
    description: handoff.toolDescription,
    schema: handoff.inputJsonSchema as JsonObject,
    strict: handoff.strictJsonSchema,
  }));
  return {
    instructions: request.systemInstructions || undefined,
    items: toItems(typeof input === 'string' ? [{ role: 'user', content: input }] : input),
    tools: [...tools.map(describeTool), ...transfers],
    output: outputType === 'text' ? undefined : { schema: outputType.schema as JsonObject, strict: outputType.strict },
    thread: threadIn(request),
    settings: mergeSettings([request.modelSettings]),
    signal: request.signal ?? new AbortController().signal,
  };
}

function toResponse({ items, usage, responseId, incomplete }: ours.ModelReply): ModelResponse {
  return {
    output: fromItems(items),
    usage: usageOf(usage),
    ...(responseId && { responseId }),
    ...(incomplete && { providerData: { status: 'incomplete', incomplete_details: { reason: incomplete } } }),
  };
}
