/** Users' code shares this process with every agent, so its slips must stay its own. */

import { AsyncLocalStorage } from 'node:async_hooks';
import { Console } from 'node:console';
import type { Returned } from '../agent/calls/results.ts';
import type { FunctionAction, Tool } from '../agent/definition.ts';
import { messageOf, TroupeError } from '../errors.ts';
import { byIdentity } from '../model/json.ts';
import type { Code, CodedAgent } from '../program/code.ts';
import { reserveStdout } from './terminal.ts';

/** The callback that threw may have been the one to end the call, which would then wait for ever. */
const GRACE_MS = 2000;

/** The tool call from which the running callback descends. */
const origin = new AsyncLocalStorage<{ tool: string; giveUp(error: unknown): void }>();
let running = 0;
/** Tracing is left on from then, so that later calls are named even if they throw after they have ended. */
let hasThrown = false;

/** Before Node 24, tracing slows every promise of the process, so it is on only while a call may need giving up on. */
function noteEnd(): void {
  running -= 1;
  if (running === 0 && !hasThrown) origin.disable();
}

/** Keeps tools from spoiling the results on stdout, and one forgotten `await` or listener from stopping every agent. */
export function containUserCode(tell: (message: string) => void): void {
  reserveStdout();
  globalThis.console = new Console(process.stderr);
  process.on('unhandledRejection', (reason) =>
    tell(`A promise that nothing awaited was rejected: ${messageOf(reason)}`),
  );
  process.on('uncaughtException', (error) => {
    hasThrown = true;
    const call = origin.getStore();
    const who = call ? `The tool ${call.tool}` : 'Code outside any running tool call';
    tell(`${who} threw an error that nothing caught${placeOf(error)}: ${messageOf(error)}\nThe other agents go on.`);
    if (call) setTimeout(call.giveUp, GRACE_MS, error);
  });
}

/** The innermost frame that is not Node's own. */
function placeOf(error: unknown): string {
  const place = error instanceof Error && /^\s+at (?:.*\()?(?:file:\/\/)?(\/.*:\d+):\d+\)?$/m.exec(error.stack ?? '');
  return place ? `, at ${place[1]}` : '';
}

/** The same code, with calls that an uncaught error can be traced to. */
export function contained({ tools, agents, ...rest }: Code): Code {
  return { ...rest, tools: mapValues(tools, containedTool), agents: mapValues(agents, containedAgent) };
}

const mapValues = <Value>(all: ReadonlyMap<string, Value>, change: (value: Value) => Value) =>
  new Map([...all].map(([name, value]) => [name, change(value)]));

// What is exported twice must still be one thing, or a worker would take it for two.
const containedAgent = byIdentity<CodedAgent, CodedAgent>((agent) => ({
  ...agent,
  define: (setting) => agent.define(setting).map((each) => ({ ...each, tools: mapValues(each.tools, containedTool) })),
}));

const containedTool = byIdentity<Tool, Tool>((tool) =>
  tool.action.kind === 'function' ? { ...tool, action: traced(tool.name, tool.action) } : tool,
);

function traced(tool: string, action: FunctionAction): FunctionAction {
  return {
    kind: 'function',
    execute: (...call) =>
      new Promise<Returned>((resolve, reject) => {
        const giveUp = (cause: unknown) => reject(new TroupeError('cut-off', messageOf(cause), { cause }));
        running += 1;
        origin.run({ tool, giveUp }, () => action.execute(...call)).then(resolve, reject);
      }).finally(noteEnd),
  };
}
