/** A user's own model, written for the SDK, as one of ours. */

import { realSignal, unlessAborted } from '../../abort.ts';
import { messageOf, UsageError } from '../../errors.ts';
import { receipt } from '../../model/api.ts';
import { withUniqueCallIds } from '../../model/calls.ts';
import { explain } from '../../model/explanation.ts';
import { Failure, refusalIn } from '../../model/failure.ts';
import { type Model, ModelError, type ModelReply, type ModelRequest } from '../../model/model.ts';
import { Usage, type UsageInput } from '../../model/usage.ts';
import { withinTimeout } from '../../model/watchdog.ts';
import { serializeTool } from '../hosted/serialized.ts';
import { fromItems, toItems } from '../translation/items.ts';
import { NativeModel } from './native-model.ts';
import type * as sdk from './types.ts';

type Answer = Omit<sdk.ModelResponse, 'usage'> & { usage: UsageInput };

export function adapt(model: sdk.Model): Model {
  if (typeof model?.getResponse !== 'function' && typeof model?.getStreamedResponse !== 'function') {
    throw new UsageError('A model must be a name, or an object with the methods getResponse and getStreamedResponse.');
  }
  return NativeModel.unwrap(model) ?? { respond: (request) => respond(model, request) };
}

async function respond(model: sdk.Model, request: ModelRequest): Promise<ModelReply> {
  request.signal.throwIfAborted();
  try {
    const answer = await withinTimeout(request, (timed) => unlessAborted(ask(model, timed), timed.signal));
    return toReply(answer, request);
  } catch (error) {
    request.signal.throwIfAborted();
    throw asModelError(error, 'The custom model', model.constructor?.name ?? 'Object');
  }
}

/** With no status there is no telling whether another attempt would help, so there is none. */
export function asModelError(error: unknown, label: string, model: string): ModelError {
  if (error instanceof ModelError) return error;
  const secrets = [process.env.OPENAI_API_KEY ?? ''].filter(Boolean);
  const speaker = { label, keySetting: 'its key', urlSetting: 'its address', secrets };
  const name = model === 'Object' ? 'the model' : model;
  if (error instanceof Failure) return explain(error, speaker, name);
  return explain(refusalIn(error) ?? new Failure('rejected', 'failed', messageOf(error)), speaker, name, {
    cause: error,
  });
}

async function ask(model: sdk.Model, request: ModelRequest): Promise<Answer> {
  if (request.onText || request.onEvent) return stream(model, request);
  try {
    return await model.getResponse(toRequest(request));
  } catch (error) {
    // Outside one of the SDK's traces, its own classes throw before they send anything. They do stream without one.
    if (messageOf(error) !== 'No existing trace found') throw error;
    return stream(model, request);
  }
}

async function stream(model: sdk.Model, request: ModelRequest): Promise<Answer> {
  const { signal, onText, onEvent } = request;
  let answer: Answer | undefined;
  for await (const event of model.getStreamedResponse(toRequest(request))) {
    signal.throwIfAborted();
    if (event.type === 'output_text_delta') onText?.(event.delta);
    else if (event.type === 'model')
      onEvent?.(event.event, String(event.providerData?.rawModelEventSource ?? 'custom'));
    else if (event.type === 'response_done') answer = { ...event.response, responseId: event.response.id };
  }
  if (!answer) throw new Failure('transient', 'ended its stream with no response_done event');
  return answer;
}

function toRequest({ instructions, items, tools, output, settings, thread, signal }: ModelRequest): sdk.ModelRequest {
  const { defaultEffort: _, ...modelSettings } = settings;
  return {
    systemInstructions: instructions,
    input: fromItems(items),
    ...thread,
    modelSettings: modelSettings as sdk.ModelSettings,
    tools: tools.filter((tool) => !tool.handoff).map(serializeTool),
    handoffs: tools
      .filter((tool) => tool.handoff)
      .map(({ name, description, schema, strict }) => ({
        toolName: name,
        toolDescription: description,
        inputJsonSchema: schema,
        strictJsonSchema: strict,
      })),
    outputType: output ? { type: 'json_schema', name: 'output', strict: output.strict, schema: output.schema } : 'text',
    tracing: false,
    signal: realSignal(signal),
  };
}

function toReply(answer: Answer, request: ModelRequest): ModelReply {
  if (!Array.isArray(answer?.output)) throw new Failure('rejected', 'gave a response with no `output` list');
  const usage = new Usage(answer.usage ?? {});
  const sum = (details: Record<string, number>[], name: string) =>
    details.reduce((total, entry) => total + (entry[name] ?? 0), 0);
  const { status, incomplete_details: details } = answer.providerData ?? {};
  return {
    items: withUniqueCallIds(toItems(answer.output), request.items),
    ...receipt({
      id: answer.responseId,
      input: usage.inputTokens,
      output: usage.outputTokens,
      cached: sum(usage.inputTokensDetails, 'cached_tokens'),
      reasoning: sum(usage.outputTokensDetails, 'reasoning_tokens'),
    }),
    ...(status === 'incomplete' && { incomplete: String(Object(details).reason ?? 'unknown') }),
  };
}
