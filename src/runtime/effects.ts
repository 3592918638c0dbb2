import { isWait, isWork, type Post, type Work } from '../../machines/protocol.ts';
import { LightSignal, type Signal } from '../abort.ts';
import type { Pending } from './pending.ts';
import type { Result } from './role.ts';

type Job = Work | Post;
type Perform = (job: Job, signal: Signal) => Promise<Result | undefined>;

type Landing = { result: Result | undefined } | { error: unknown };

interface Flight {
  job: Job;
  signal: LightSignal;
  landed?: Landing;
}

/** The effects that one activation has running. Starting and recovering are one thing: match what is committed. */
export class Effects {
  readonly #pending: Pending;
  readonly #perform: Perform;
  readonly #onLanded: () => void;
  readonly #flights = new Map<string, Flight>();

  constructor(pending: Pending, perform: Perform, onLanded: () => void) {
    this.#pending = pending;
    this.#perform = perform;
    this.#onLanded = onLanded;
  }

  /** Whether work that is still wanted is running, or has a result that has not been taken. */
  get isWorking(): boolean {
    for (const flight of this.#flights.values()) if (isWork(flight.job) && this.#isWanted(flight)) return true;
    return false;
  }

  /** The work that has begun, and whose result has not been taken. */
  get begun(): Work[] {
    return [...this.#flights.values()].flatMap((flight) =>
      isWork(flight.job) && this.#isWanted(flight) ? flight.job : [],
    );
  }

  /** Call it only when all that is pending has been committed. */
  reconcile({ startWork }: { startWork: boolean }): void {
    this.abort((job) => this.#pending.get(job.id) !== job);
    for (const effect of this.#pending.others()) {
      if (isWait(effect) || this.#flights.has(effect.id) || (isWork(effect) && !startWork)) continue;
      this.#launch(effect);
    }
  }

  /** Yields what has ended. Each is checked in its turn, since the one before may have made it unwanted. */
  *takeLanded(): Generator<{ job: Job } & Landing> {
    for (const [id, flight] of this.#flights) {
      if (!flight.landed) continue;
      this.#flights.delete(id);
      if (!this.#isWanted(flight)) continue;
      yield { job: flight.job, ...flight.landed };
    }
  }

  /** Aborted effects stay pending, and their results are never seen. */
  abort(which: (job: Job, hasLanded: boolean) => boolean = () => true): Job[] {
    const aborted: Job[] = [];
    for (const [id, flight] of this.#flights) {
      if (!which(flight.job, flight.landed !== undefined)) continue;
      this.#flights.delete(id);
      flight.signal.abort();
      aborted.push(flight.job);
    }
    return aborted;
  }

  #isWanted({ job }: Flight): boolean {
    return this.#pending.get(job.id) === job;
  }

  #launch(job: Job): void {
    const flight: Flight = { job, signal: new LightSignal() };
    this.#flights.set(job.id, flight);
    const land = (landed: Flight['landed']) => {
      flight.landed = landed;
      this.#onLanded();
    };
    this.#perform(job, flight.signal).then(
      (result) => land({ result }),
      (error: unknown) => land({ error }),
    );
  }
}
