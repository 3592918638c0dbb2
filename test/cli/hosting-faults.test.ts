import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { callNamed, it, mapTask } from './project.ts';

/** Puts a file where the store needs a folder. Gives what mends it. */
function breakStore(project, folder) {
  project.env.TROUPE_STORE = project.path('store');
  mkdirSync(project.path('store'), { recursive: true });
  project.write({ [`store/${folder}`]: '' });
  return () => rmSync(project.path(`store/${folder}`));
}

describe.concurrent('the object store', () => {
  it('is waited for by an embedded run that has a result to keep', async ({ project }) => {
    await project.model(({ calls }) =>
      calls[0] ? calls[0].output.slice(0, 4) : { calls: [{ name: 'big_work', arguments: { name: 'a' } }] },
    );
    project.write({
      'task.yaml': { module: 'tools.mjs', agents: { clerk: { tools: ['big_work'] } }, agent: 'clerk', input: 'a' },
    });
    const mend = breakStore(project, 'blobs');
    const run = project.start(['run', 'task.yaml', '--json']);
    await project.until(() => run.stderr.includes('Waiting for the object store'));
    mend();

    expect((await run.ended).json).toMatchObject({ output: 'a by', counts: { unknownOutcomes: 0 } });
    expect(project.trace('start')).toHaveLength(1);
  });

  it('is not waited for by a submission', async ({ project }) => {
    project.write({ 'task.yaml': mapTask(['a']) });
    breakStore(project, 'blobs');
    expect(await project.troupe(['run', 'task.yaml'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^Cannot write/),
    });
  });

  it('gets from resume the last checkpoint that the run could not save', async ({ project }) => {
    project.write({ 'task.yaml': mapTask(['a']) });
    const mend = breakStore(project, 'runs');
    const run = await project.troupe(['run', 'task.yaml', '--id', 'r']);
    expect(run.stderr).toMatch(/last checkpoint could not be saved.*\nTo save it later: troupe resume r\n/);
    mend();

    expect(await project.troupe(['resume', 'r'])).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining('checkpoint'),
    });
    expect(readdirSync(project.path('store/runs'), { recursive: true })).toEqual(
      expect.arrayContaining([expect.stringMatching(/run\.json$/), expect.stringMatching(/\.jsonl\.gz$/)]),
    );
  });
});

describe.concurrent('an uncaught exception in a tool', () => {
  it('is reported, and costs that call alone', async ({ project }) => {
    await project.model(callNamed);
    project.write({ 'task.yaml': mapTask(['work a', 'careless gone.txt'], { tools: ['work', 'careless'] }) });
    const release = project.hold();
    const run = project.start(['run', 'task.yaml', '--json']);
    await project.until(() => run.stderr.includes('The other agents go on'));
    release();

    expect((await run.ended).json).toMatchObject({
      output: [`a by ${run.pid}`, expect.stringContaining('unknown')],
      counts: { done: 2, unknownOutcomes: 1 },
    });
    expect(run.stderr).toMatch(/^The tool careless threw an error that nothing caught: ENOENT.*gone.txt/);
    expect(run.stderr).not.toMatch(/^\s+at /m);
  });

  it('costs nothing if the call has ended, and names the tool for a later call', async ({ project }) => {
    const reports = () => run.stderr.match(/^.* threw an error that nothing caught: ENOENT.*gone.txt/gm) ?? [];
    await project.model(async (view) => {
      await project.until(() => reports().length === view.index);
      return view.index < 2 ? { calls: [{ name: 'forgetful', arguments: { name: 'gone.txt' } }] } : 'fine';
    });
    project.write({ 'task.yaml': mapTask(['a'], { tools: ['forgetful'] }) });
    const run = project.start(['run', 'task.yaml', '--json']);

    expect((await run.ended).json).toMatchObject({ output: ['fine'], counts: { done: 1, unknownOutcomes: 0 } });
    expect(reports()[1]).toMatch(/^The tool forgetful threw/);
  });
});
