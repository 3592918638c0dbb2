import type { Dispatcher } from 'undici';
import { textOf } from '../../machines/conversation.ts';
import { isObject } from '../../machines/json.ts';
import type { Address } from './address.ts';
import { Slots } from './admission.ts';
import { type Api, isOfficialHost } from './api.ts';
import { chat } from './chat.ts';
import { Client } from './client.ts';
import { compaction } from './compaction.ts';
import { Exchange } from './exchange.ts';
import { CROWDED, Failure } from './failure.ts';
import { parseJson } from './json.ts';
import { forLlama, fromLlama, isLlama } from './llama.ts';
import type { ModelReply, ModelRequest } from './model.ts';
import { poolFor } from './pool.ts';
import type { Asking, Server } from './remote-model.ts';
import { responses } from './responses.ts';
import type { OutputMode, Provider } from './settings.ts';
import { SocketTransport } from './socket-transport.ts';
import { ignoresSchemas } from './structured-output.ts';
import { PLAIN_TIMEOUT_MS, STREAM_TIMEOUT_MS, TAIL_TIMEOUT_MS } from './watchdog.ts';

/** One provider's server: the connections to it, and which API it turned out to have. */
export class Endpoint implements Server {
  readonly address: Address;
  readonly slots: Slots;
  readonly structuredOutput: OutputMode | undefined;
  readonly ignoresSchemas: boolean;
  readonly #provider: Provider;
  readonly #official: boolean;
  readonly #pool: Dispatcher;
  readonly #client: Client;
  readonly #sockets: SocketTransport | undefined;
  #api: Api;
  #isLlama = false;
  /** Requests that crowded each other out would do so again at each retry, so from then on they take turns. */
  #singleFile: Slots | undefined;

  constructor(address: Address, provider: Provider, env: NodeJS.ProcessEnv) {
    const url = new URL(address.baseUrl);
    this.address = address;
    this.slots = new Slots(provider.concurrency ?? Number.POSITIVE_INFINITY);
    this.structuredOutput = provider.structuredOutput;
    this.ignoresSchemas = ignoresSchemas(url.hostname);
    this.#provider = provider;
    this.#official = isOfficialHost(url.hostname);
    this.#pool = poolFor(url, env);
    this.#client = new Client(address, this.#pool);
    if (provider.transport === 'websocket')
      this.#sockets = new SocketTransport(() => this.#client.handshake(), this.#pool, provider.timeoutMs);
    this.#api = provider.api === 'chat' ? chat : responses;
  }

  get usesChat(): boolean {
    return this.#provider.api === 'chat';
  }

  get compacts(): boolean {
    return (this.#provider.compacts ?? this.#official) && this.#api === responses;
  }

  async ask(request: ModelRequest, asking: Asking): Promise<ModelReply> {
    if (request.compacts) return this.#send(compaction, request, asking);
    const api = this.#api;
    try {
      const send = () => this.#send(api, request, asking);
      const reply = await (this.#singleFile?.run(request.signal, send) ?? send());
      return this.#isLlama && api === responses ? fromLlama(reply, request) : reply;
    } catch (error) {
      if (error instanceof Failure && CROWDED.test(error.quote)) this.#singleFile ??= new Slots(1);
      if (this.#provider.api || !(error instanceof Failure) || error.kind !== 'no-route') throw error;
      // With both routes missing, nothing has been learnt: the address is wrong, or the server is being replaced.
      this.#api = api === responses ? chat : responses;
      if (api === chat) throw error;
      return this.ask(request, asking);
    }
  }

  close(): Promise<void> {
    this.#sockets?.close();
    return this.#pool.destroy();
  }

  async #send(api: Api, request: ModelRequest, asking: Asking): Promise<ModelReply> {
    const { signal, onText, onEvent } = request;
    signal.throwIfAborted();
    if (this.#sockets && api === responses) {
      const reply = await this.#sockets.ask(request, { ...asking, stream: false, official: this.#official });
      if (reply) return reply;
    }
    const stream = !request.compacts && Boolean(this.#provider.stream || onText || onEvent);
    const sent = this.#isLlama ? forLlama(request) : request;
    const body = api.body(sent, { ...asking, stream, official: this.#official });
    const timeoutMs = this.#provider.timeoutMs ?? (stream ? STREAM_TIMEOUT_MS : PLAIN_TIMEOUT_MS);
    const exchange = new Exchange(signal, timeoutMs);
    try {
      const [sending] = await Promise.allSettled([this.#client.send(api.path, body, exchange)]);
      this.#isLlama ||= isLlama(exchange.headers);
      // Only a reply says what the server is, and this one ignored or refused a part of its request.
      if (this.#isLlama && sent === request && forLlama(request) !== request) return this.#send(api, request, asking);
      if (sending.status === 'rejected') throw sending.reason;
      if (!exchange.events) return readPlain(api, exchange.text, onText);

      const assembly = api.assemble(onText);
      for await (const event of this.#client.events(exchange.events)) {
        signal.throwIfAborted();
        onEvent?.(event, api.source);
        assembly.add(event);
        if (assembly.complete) exchange.waitAtMost(Math.min(TAIL_TIMEOUT_MS, timeoutMs));
        else exchange.heard();
      }
      signal.throwIfAborted();
      if (assembly.complete) return api.read(assembly.body());
      throw (
        exchange.ended?.reason ?? new Failure('transient', 'ended or garbled its stream before the reply was whole')
      );
    } finally {
      exchange.close();
      request.onHeaders?.(exchange.headers);
    }
  }
}

function readPlain(api: Api, text: string, onText: ModelRequest['onText']): ModelReply {
  const body = parseJson(text);
  if (!isObject(body)) {
    const hint = text.trimStart().startsWith('<') ? 'it is a web page, so the base URL may be wrong' : '';
    throw new Failure('transient', 'sent a reply that is not JSON', hint);
  }
  const reply = api.read(body);
  // A server that cannot stream answers in one piece.
  for (const item of onText ? reply.items : []) {
    if (item.type === 'message' && textOf(item.content)) onText?.(textOf(item.content));
  }
  return reply;
}
