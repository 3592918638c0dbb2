// Joins the compiled modules into dist/lib, which is what the package runs.
// Node takes longer to find and link hundreds of small modules than a short run takes to do its work.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'vite';
import { sharedShapes } from './shared-shapes.mjs';

const ENTRIES = {
  troupe: 'cli/main',
  index: 'index',
  extensions: 'extensions',
  sandbox: 'sandboxes',
  testing: 'testing/index',
  'responder-thread': 'backend/nats/responder-thread',
};

/** Each is one file: these modules, and all that they import and no layer above has taken. `--help` loads only the first. */
const LAYERS = {
  'command-line': ['cli/program', 'cli/terminal', 'cli/exit-codes', 'trace/flush', 'environment/dot-env'],
  storage: ['cli/commands/status', 'store/folder'],
  library: ['index'],
  runtime: ['fleet/agent-host', 'cli/commands/run', 'program/module'],
  models: ['model/models'],
  tasks: ['task/load'],
};

/** Libraries of many files, which most runs load. None of their classes is shared with a user's program. */
const INLINED = ['commander', 'csv-parse', 'csv-stringify', 'openai', 'undici', 'xstate', 'yaml', 'zod'];

const repository = join(import.meta.dirname, '..');
const compiled = (name) => join(repository, `dist/src/${name}.js`);
const groups = Object.entries(LAYERS).map(([name, modules], index, all) => {
  const moved = modules.find((module) => !existsSync(join(repository, `src/${module}.ts`)));
  if (moved) throw new Error(`The layer "${name}" names src/${moved}.ts, which does not exist.`);
  const files = new Set(modules.map(compiled));
  return { name, priority: all.length - index, test: (file) => files.has(file) };
});

await build({
  configFile: false,
  root: repository,
  logLevel: 'warn',
  plugins: [sharedShapes],
  ssr: { noExternal: INLINED },
  build: {
    ssr: true,
    target: 'esnext',
    outDir: 'dist/lib',
    license: { fileName: 'LICENSES.md' },
    rolldownOptions: {
      input: Object.fromEntries(Object.entries(ENTRIES).map(([name, module]) => [name, compiled(module)])),
      checks: { ineffectiveDynamicImport: false, pluginTimings: false },
      output: {
        chunkFileNames: 'chunks/[name]-[hash].js',
        comments: false,
        keepNames: true,
        codeSplitting: { groups },
      },
    },
  },
});
