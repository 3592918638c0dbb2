// Copied into each project. The tools note what they do in trace.jsonl, and wait while the test holds them.
import { execFile } from 'node:child_process';
import { appendFileSync, createReadStream, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Agent, tool } from 'troupe';
import { z } from 'zod';

const parameters = z.object({ name: z.string() });
const isHeld = (name) => ['all', name, process.pid].some((which) => existsSync(`hold-${which}`));

function note(event, name, key) {
  appendFileSync('trace.jsonl', `${JSON.stringify({ event, name, key, pid: process.pid, at: Date.now() })}\n`);
}

async function traced({ name }, _context, { idempotencyKey, signal }) {
  note('start', name, idempotencyKey);
  signal.addEventListener('abort', () => note('abort', name, idempotencyKey));
  while (isHeld(name)) await sleep(20);
  note('end', name, idempotencyKey);
  return `${name} by ${process.pid}`;
}

const define = (name, execute, options) => tool({ name, description: name, parameters, execute, ...options });

export const work = define('work', traced);
export const safe_work = define('safe_work', traced, { idempotent: true });
export const timed_work = define('timed_work', traced, { timeoutMs: 200 });
export const guarded_work = define('guarded_work', traced, { needsApproval: true });
export const checked_work = define('checked_work', traced, { unknownOutcome: 'person' });

/** Works in a program of its own, for as long as it is held. */
export const shell_work = define('shell_work', async ({ name }) => {
  const script = 'echo $$ > shell.pid; while [ -e hold-all ]; do sleep 0.02; done; echo "$0 by a shell"';
  return (await promisify(execFile)('sh', ['-c', script, name])).stdout.trim();
});

/** Blocks the event loop for as long as it is held. */
export const blocking_work = define(
  'blocking_work',
  ({ name }, _context, { idempotencyKey }) => {
    note('start', name, idempotencyKey);
    while (isHeld(name)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    note('end', name, idempotencyKey);
    return `${name} by ${process.pid}`;
  },
  { idempotent: true },
);

export const fail = define('fail', ({ name }) => {
  throw new Error(`there is no ${name}`);
});
export const nothing = define('nothing', ({ name }) => (name === 'undefined' ? undefined : ''));
export const flood = define('flood', ({ name }) => `HEAD${'x'.repeat(Number(name))}TAIL`);
export const environment = define('environment', () => process.env);
export const chatter = define('chatter', ({ name }) => {
  console.log(`logged ${name}`);
  process.stdout.write(`wrote ${name}\n`);
  Promise.reject(new Error(`forgot ${name}`));
  return name;
});
export const big_work = define('big_work', async (...call) => `${await traced(...call)}${'x'.repeat(400_000)}`);
export const shop = define('shop', (_input, { context }) => context.shop);

/** Forgets that a stream can fail, and so waits for ever. */
export const careless = define(
  'careless',
  ({ name }) => new Promise((resolve) => createReadStream(name).on('data', resolve)),
);

export const forgetful = define('forgetful', ({ name }) => {
  setTimeout(() => createReadStream(name), 50);
  return 'left a timer';
});

export const no_secrets = {
  name: 'No secrets',
  async execute({ input, agentOutput, context }) {
    return { tripwireTriggered: (input ?? agentOutput).includes(context.context.secret), outputInfo: 'looked' };
  },
};

export const expert = new Agent({ name: 'Expert', instructions: 'Know it all.', tools: [guarded_work] });
