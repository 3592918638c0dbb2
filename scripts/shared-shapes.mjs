// V8 gives each object made by `{ ...old, added }` a hidden class of its own. Making it is slow, and so is all code that
// then reads such objects. A literal that does not begin with the copy takes V8's ordinary path, and `...null` adds nothing.
import { parseSync, Visitor } from 'vite';

/** A bundler's plugin. It works on the finished chunks, where nothing will simplify the literals again. */
export const sharedShapes = {
  name: 'shared-shapes',
  generateBundle(_options, files) {
    for (const file of Object.values(files)) if (file.type === 'chunk') file.code = withSharedShapes(file.code);
  },
};

export function withSharedShapes(code) {
  const cuts = [0];
  const visitor = new Visitor({
    ObjectExpression({ properties: [first, second] }) {
      if (second && first.type === 'SpreadElement') cuts.push(first.start);
    },
  });
  visitor.visit(parseSync('chunk.js', code).program);
  cuts.sort((a, b) => a - b);
  return cuts.map((from, index) => code.slice(from, cuts[index + 1])).join('...null, ');
}
