import { describe, expect, it, vi } from 'vitest';
import { LightSignal, onAbort, realSignal, unlessAborted } from '../../src/abort.ts';
import { tool } from '../../src/index.ts';
import { EXPORTED } from '../../src/program/code.ts';

describe("an effect's signal", () => {
  it('tells its listeners once, and those of the real one', () => {
    const signal = new LightSignal();
    const [ours, theirs, forgotten] = [vi.fn(), vi.fn(), vi.fn()];
    onAbort(signal, ours);
    onAbort(signal, forgotten)();
    realSignal(signal).addEventListener('abort', theirs);
    signal.throwIfAborted();

    signal.abort();
    signal.abort();
    expect([ours, theirs, forgotten].map(({ mock }) => mock.calls.length)).toEqual([1, 1, 0]);
  });

  it('is aborted, with the same reason, for code that asks for the real one late', async () => {
    const signal = new LightSignal();
    const waiting = unlessAborted(new Promise(() => {}), signal);
    signal.abort();

    const real = realSignal(signal);
    expect(real).toBeInstanceOf(AbortSignal);
    expect(real.aborted).toBe(true);
    expect(real.reason.name).toBe('AbortError');
    expect(() => signal.throwIfAborted()).toThrow(real.reason);
    await expect(waiting).rejects.toBe(real.reason);
  });

  it('reaches a tool as a real one, in a property that can be copied and replaced', async () => {
    const [signal, other] = [new LightSignal(), AbortSignal.abort()];
    function execute(_input, _context, details) {
      const copy = { ...details };
      details.signal = other;
      return [copy.signal, details.signal];
    }
    const { action } = tool({ name: 'look', description: 'Look', execute })[EXPORTED].tool;
    const call = { type: 'call', callId: 'c', name: 'look', arguments: '{}' };

    const { value } = await action.execute({}, {}, { call, idempotencyKey: 'k', signal });
    expect(value[0]).toBe(signal.real);
    expect(value[1]).toBe(other);
  });
});
