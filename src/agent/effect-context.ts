import type { AgentEvent } from '../../machines/agent-events.ts';
import type { JournalItem } from '../../machines/journal-items.ts';
import type { Tally } from '../../machines/tally.ts';
import type { Signal } from '../abort.ts';
import type { Heritage } from '../runtime/messages.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { CallSite } from './definition.ts';
import type { Transcript } from './history/transcript.ts';
import type { RunServices } from './run-services.ts';

/** All that one effect of one agent works with. */
export interface EffectContext {
  services: RunServices;
  actor: string;
  heritage?: Heritage;
  callSite: CallSite;
  transcript: Transcript;
  workspace?: Workspace;
  /** What this actor has used, as of its last commit. */
  tally: Tally;
  signal: Signal;
}

export interface AgentResult {
  event: AgentEvent;
  items?: JournalItem[];
}
