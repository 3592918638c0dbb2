import { setImmediate as nextTurn } from 'node:timers/promises';

let turn: Promise<void> | undefined;

/**
 * All who call this in one turn of the event loop go on together in the next, step by step. Taking each reply to its end
 * before the next is looked at makes a busy process 15% slower, most likely since that code outgrows the CPU's caches.
 */
export function together(): Promise<void> {
  turn ??= nextTurn().then(() => {
    turn = undefined;
  });
  return turn;
}
