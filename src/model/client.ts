import type { Readable } from 'node:stream';
import { OpenAI } from 'openai/client';
import { APIError } from 'openai/core/error';
import { Stream } from 'openai/core/streaming';
import type { Dispatcher } from 'undici';
import type { Json, JsonObject } from '../../machines/conversation.ts';
import type { Address } from './address.ts';
import type { Exchange } from './exchange.ts';
import { failureIn, failureOf } from './failure.ts';
import { asObject } from './json.ts';
import type { Handshake } from './socket.ts';
import { together } from './together.ts';

const NO_HEADERS = new Headers();

/**
 * The `openai` client makes each route's URL and headers, once, and parses streams. An `Exchange` does the sending:
 * retries and timeouts are ours, and the client's way to `fetch` costs more than the request itself.
 */
export class Client {
  readonly #openai: OpenAI;
  readonly #pool: Dispatcher;
  readonly #routes = new Map<string, Dispatcher.DispatchOptions>();

  constructor(address: Address, pool: Dispatcher) {
    // Whatever is left undefined here, the client takes from `process.env`, for any provider.
    this.#openai = new OpenAI({
      baseURL: address.baseUrl,
      defaultQuery: address.query,
      apiKey: 'see defaultHeaders',
      adminAPIKey: null,
      organization: address.organization,
      project: address.project,
      defaultHeaders: {
        ...(address.isDefault ? {} : withoutCustomHeaders()),
        authorization: address.authorization,
        'content-type': 'application/json',
      },
      maxRetries: 0,
      logLevel: 'off',
    });
    this.#pool = pool;
  }

  /** Posts JSON that is serialised already. The reply is left in `exchange`. */
  async send(path: string, body: string, exchange: Exchange): Promise<void> {
    const route = this.#routes.get(path) ?? (await this.#buildRoute(path));
    await exchange.send(this.#pool, { ...route, body });
    await together();
    if (exchange.status >= 300) throw failureOf(exchange.status, exchange.headers, exchange.text);
  }

  /** Ends at an event that is not JSON, as at a cut: only the reader knows whether the reply was whole by then. */
  async *events(body: Readable): AsyncGenerator<JsonObject> {
    // As much of a `Response` as the parser touches, in both of the client's major versions.
    const response = { body, headers: NO_HEADERS } as unknown as Response;
    try {
      for await (const event of Stream.fromSSEResponse<Json>(response, new AbortController(), this.#openai)) {
        yield asObject(event);
      }
    } catch (error) {
      if (error instanceof APIError) throw failureIn({ error: (error.error ?? null) as Json });
    }
  }

  async handshake(): Promise<Handshake> {
    const { url, req } = await this.#openai.buildRequest({ method: 'get', path: '/responses' });
    return { url, headers: Object.fromEntries(req.headers) };
  }

  async #buildRoute(path: string): Promise<Dispatcher.DispatchOptions> {
    const { url, req } = await this.#openai.buildRequest({ method: 'post', path });
    const { origin, pathname, search } = new URL(url);
    const route = { origin, path: pathname + search, method: 'POST', headers: Object.fromEntries(req.headers) };
    this.#routes.set(path, route);
    return route;
  }
}

/** `OPENAI_CUSTOM_HEADERS` may hold a gateway's key, which is not for other providers. */
function withoutCustomHeaders(): Record<string, null> {
  const names = process.env.OPENAI_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? [];
  return Object.fromEntries(names.map((name) => [name.trim(), null]));
}
