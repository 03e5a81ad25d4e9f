export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

export const TIMED_OUT = Symbol("timed out");

/** Timers overflow above this and would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits for `work` for at most `ms`. An abort rejects. Leaves no timer or listener behind. */
export function within<T>(work: Promise<T>, ms: number, signal?: AbortSignal): Promise<T | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    const finish =
      <V>(settle: (value: V) => void) =>
      (value: V) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", onAbort);
        settle(value);
      };
    const onAbort = () => finish(reject)(signal?.reason);
    const timer = setTimeout(finish(resolve), Math.min(ms, LONGEST_TIMER_MS), TIMED_OUT);
    work.then(finish(resolve), finish(reject));
    if (signal?.aborted) onAbort();
    else signal?.addEventListener("abort", onAbort);
  });
}

export const unlessAborted = <T>(work: Promise<T>, signal: AbortSignal): Promise<T> =>
  within(work, Number.POSITIVE_INFINITY, signal) as Promise<T>;

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await within(new Promise(() => {}), ms, signal);
}

export const whenAborted = (signal: AbortSignal): Promise<void> =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  return `${Math.floor(ms / 60_000)}m ${Math.floor((ms % 60_000) / 1000)}s`;
}
