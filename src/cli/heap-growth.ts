import { setFlagsFromString } from 'node:v8';

/**
 * What a turn allocates lives until the model answers, long enough to count as old. V8 would let the heap reach four
 * times what is alive before it collects that. Only the command sets this: a program's process is its owner's to tune.
 */
export function limitHeapGrowth(): void {
  if (!process.execArgv.some((flag) => /heap.growing.percent/.test(flag)))
    setFlagsFromString('--heap-growing-percent=100');
}
