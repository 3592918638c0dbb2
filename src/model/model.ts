import type { ConversationItem, JsonObject } from '../../machines/conversation.ts';
import type { Signal } from '../abort.ts';
import { TroupeError } from '../errors.ts';
import type { ModelSettings } from './settings.ts';

export interface Model {
  /**
   * Makes one attempt: the agent's machine decides whether there is another. Rejects with a `ModelError`, or with the
   * signal's reason. The calls in a reply have ids that are unique within the conversation.
   */
  respond(request: ModelRequest): Promise<ModelReply>;
  /** As its server knows it. */
  readonly name?: string;
  /** Whether its provider can compact a conversation itself. */
  readonly compacts?: boolean;
  /** Whether it is known to be asked through Chat Completions, which has no hosted tools. */
  usesChat?(): boolean | Promise<boolean>;
}

/** A JSON Schema as a model is shown it. `strict` says that it keeps to OpenAI's strict subset. */
export interface WireSchema {
  schema: JsonObject;
  strict: boolean;
}

export interface ToolDescription extends WireSchema {
  name: string;
  description: string;
  /** Calling it passes the conversation to another agent. On the wire it is a tool like any other. */
  handoff?: true;
  /** It is no function, and the fields above are not sent. */
  native?: NativeTool;
  /** The model sees it only once a tool search has found it. */
  deferred?: true;
  namespace?: { name: string; description: string };
}

/** One of the Responses API's own tools. */
export interface NativeTool {
  /** As it stands among a request's `tools`. */
  wire: JsonObject;
  /** Its calls are carried out here, and not by the provider. */
  isLocal?: true;
  include?: string[];
  /** In place of `wire`, for a `computer-use-preview` model. */
  preview?: JsonObject;
  /** For a tool search: the functions to hold back besides those that say so themselves, or all. */
  defers?: true | string[];
  /** What `wire` holds that must not be stored. */
  secrets?: string[];
}

/** A conversation that the provider keeps, named in one of two ways. */
export type Thread =
  | { conversationId: string; previousResponseId?: undefined }
  | { previousResponseId: string; conversationId?: undefined };

export interface ModelRequest {
  instructions: string | undefined;
  /** Items are never changed, so their translations can be cached by identity. */
  items: readonly ConversationItem[];
  tools: readonly ToolDescription[];
  output: WireSchema | undefined;
  settings: ModelSettings;
  /** Asks a model that `compacts` for items to stand in place of these, and not for a reply to them. */
  compacts?: true;
  /** What `items` go on from. */
  thread?: Thread;
  /** The same for requests that share a prefix. */
  cacheKey?: string;
  signal: Signal;
  /** Asks for a streamed reply, and is given its text as it arrives. */
  onText?: (delta: string) => void;
  /** Asks for a streamed reply too, and is given the provider's own events, with the name of their format. */
  onEvent?: (event: unknown, source: string) => void;
  /** Is told when the request begins and ceases to wait inside this process. It may throw to keep it from being sent. */
  onQueue?: (waits: boolean) => void;
  /** Is given the headers of the server's answer, refusal or not, where the model's client can see them. */
  onHeaders?: (headers: Record<string, string | string[] | undefined>) => void;
}

export interface ModelReply {
  items: ConversationItem[];
  /** Cached and reasoning tokens are among the input and output tokens, and are left out when there are none. */
  usage: {
    inputTokens: number;
    outputTokens: number;
    cachedTokens?: number;
    cacheWriteTokens?: number;
    reasoningTokens?: number;
  };
  responseId?: string;
  /** Why the reply stopped early, if it did: `max_output_tokens`, `content_filter`. */
  incomplete?: string;
  /** With `incomplete`: it came from Chat Completions, where the Agents SDK takes such a reply as it is. */
  isChat?: true;
}

export type ModelFault =
  /** 5xx, or a reply that was cut, stalled or failed: worth another attempt. */
  | 'transient'
  /** No connection could be made. Worth another attempt, and no fault of the conversation. */
  | 'unreachable'
  | 'throttled'
  /** A bad key, an unknown model or a wrong address: every agent would get the same answer. */
  | 'misconfigured'
  | 'no-credit'
  /** The conversation is too long for the model. */
  | 'overflow'
  /** The server refuses this request, and would again. */
  | 'rejected';

/** Its message names the provider, the cause and the next step, and holds no key. */
export class ModelError extends TroupeError {
  override name = 'ModelError';
  readonly fault: ModelFault;
  /** From `Retry-After` and its kin. */
  readonly retryAfterMs: number | undefined;
  /** The HTTP status, where the server refused the request. */
  readonly status: number | undefined;

  constructor(
    fault: ModelFault,
    message: string,
    options: ErrorOptions & { retryAfterMs?: number; status?: number } = {},
  ) {
    super('model', message, options);
    this.status = options.status;
    this.fault = fault;
    this.retryAfterMs = options.retryAfterMs;
  }
}
