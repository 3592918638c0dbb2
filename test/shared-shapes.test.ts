import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { withSharedShapes } from '../scripts/shared-shapes.mjs';

const GIVEN = `const [a, b] = [{ x: 1, get y() { return 2; } }, JSON.parse('{"__proto__":{"z":3}}')];`;

it.each([
  ['({ ...a, z: 3 })', 1],
  ['({ ...b, ...a })', 1],
  ['({ é: "😀…", inner: { ...a, more: { ...b, x: "{ ...a, z }" } } })', 2],
  ['({ ...a })', 0],
  ['({ z: 3, ...a })', 0],
  ['(({ x, ...rest }) => [...Object.keys(rest), x])(a)', 0],
])('the bundle gives %s the same value', (expression, changes) => {
  const code = `${GIVEN} JSON.stringify(${expression})`;
  const changed = withSharedShapes(code);
  expect(changed.split('...null').length - 1).toBe(changes);
  expect(runInNewContext(changed)).toBe(runInNewContext(code));
});
