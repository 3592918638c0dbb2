/** Token counts, in the classes of the OpenAI Agents SDK. */
import type { ModelReply } from './model.ts';

type Details = Record<string, number>;

interface Counts {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
}

export interface RequestUsageData extends Counts {
  inputTokensDetails?: Details;
  outputTokensDetails?: Details;
  endpoint?: string;
}

export interface UsageData extends Counts {
  requests?: number;
  inputTokensDetails?: Details | Details[];
  outputTokensDetails?: Details | Details[];
  requestUsageEntries?: RequestUsageData[];
}

/** The Responses API's spelling, so that a custom model can pass on what it was given. */
interface WireCounts {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
  input_tokens_details: object;
  output_tokens_details: object;
}

type RequestUsageInput = Partial<RequestUsageData & WireCounts>;
export type UsageInput = Partial<
  Omit<UsageData, 'requestUsageEntries'> &
    WireCounts &
    Record<'requestUsageEntries' | 'request_usage_entries', RequestUsageInput[]>
>;

/** What one request used. */
export class RequestUsage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  inputTokensDetails: Details;
  outputTokensDetails: Details;
  declare endpoint?: string;

  constructor(input: RequestUsageInput = {}) {
    this.inputTokens = input.inputTokens ?? input.input_tokens ?? 0;
    this.outputTokens = input.outputTokens ?? input.output_tokens ?? 0;
    this.totalTokens = input.totalTokens ?? input.total_tokens ?? this.inputTokens + this.outputTokens;
    this.inputTokensDetails = { ...(input.inputTokensDetails ?? input.input_tokens_details) };
    this.outputTokensDetails = { ...(input.outputTokensDetails ?? input.output_tokens_details) };
    if (input.endpoint !== undefined) this.endpoint = input.endpoint;
  }

  static fromJSON(input?: RequestUsageInput): RequestUsage {
    return new RequestUsage(input);
  }
}

/** A running total. With no argument it is empty; with one, it counts as one request unless that says otherwise. */
export class Usage {
  requests: number;
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  inputTokensDetails: Details[];
  outputTokensDetails: Details[];
  requestUsageEntries: RequestUsage[] | undefined;

  constructor(input: UsageInput = { requests: 0 }) {
    this.requests = input.requests ?? 1;
    this.inputTokens = input.inputTokens ?? input.input_tokens ?? 0;
    this.outputTokens = input.outputTokens ?? input.output_tokens ?? 0;
    this.totalTokens = input.totalTokens ?? input.total_tokens ?? this.inputTokens + this.outputTokens;
    this.inputTokensDetails = listOf(input.inputTokensDetails ?? input.input_tokens_details);
    this.outputTokensDetails = listOf(input.outputTokensDetails ?? input.output_tokens_details);
    const entries = input.requestUsageEntries ?? input.request_usage_entries;
    this.requestUsageEntries = entries?.length ? entries.map((entry) => new RequestUsage(entry)) : undefined;
  }

  static fromJSON(input?: UsageInput): Usage {
    return new Usage(input);
  }

  add(more: Usage): void {
    // A copy, since `more` may be this object, or plain data that was stored.
    const other = new Usage(more);
    this.requests += other.requests;
    this.inputTokens += other.inputTokens;
    this.outputTokens += other.outputTokens;
    this.totalTokens += other.totalTokens;
    for (const details of other.inputTokensDetails) this.inputTokensDetails.push(details);
    for (const details of other.outputTokensDetails) this.outputTokensDetails.push(details);
    for (const entry of entriesOf(other)) {
      this.requestUsageEntries ??= [];
      this.requestUsageEntries.push(entry);
    }
  }
}

/** The usage of one request. */
export function usageOf(usage: ModelReply['usage']): Usage {
  return new Usage({
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    inputTokensDetails: { cached_tokens: usage.cachedTokens ?? 0 },
    outputTokensDetails: { reasoning_tokens: usage.reasoningTokens ?? 0 },
  });
}

function listOf(details: object | undefined): Details[] {
  if (!details) return [];
  return Array.isArray(details) ? details.map((entry) => ({ ...entry })) : [{ ...details }];
}

/** A total of several requests cannot be split up again. */
function entriesOf(usage: Usage): RequestUsage[] {
  if (usage.requestUsageEntries) return usage.requestUsageEntries;
  if (usage.requests !== 1 || usage.totalTokens === 0) return [];
  const [inputTokensDetails] = usage.inputTokensDetails;
  const [outputTokensDetails] = usage.outputTokensDetails;
  return [new RequestUsage({ ...usage, inputTokensDetails, outputTokensDetails })];
}
