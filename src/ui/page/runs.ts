/** The calls that this page makes. They go on, and keep their results, while something else is looked at. */
import { effect, type Signal, signal, untracked } from "@preact/signals";
import { messageOf } from "../../base/failure.ts";
import type { Replay } from "../../sessions/replay.ts";
import type { Made, NewCall, Question } from "../messages.ts";
import { ask, type Listener } from "./api.ts";
import { run, state } from "./store.ts";

const MAX_NOTES = 5;
/** A result may be large, so only the latest few are kept. The journal has the others. */
const MAX_KEPT = 20;

export interface Attempt {
  /** Set while it runs. */
  cancel?: () => void;
  notes: string[];
  call?: NewCall;
  made?: Made & Partial<Replay>;
  error?: string;
}

const attempts = new Map<string, Signal<Attempt | undefined>>();
export const questions = signal<(Question & { cancel(): void })[]>([]);
/** The numbers of the calls that are made again after each save. */
export const repeated = signal<number[]>([]);

export function attemptOf(key: string): Signal<Attempt | undefined> {
  if (!attempts.has(key)) attempts.set(key, signal(undefined));
  return attempts.get(key) as Signal<Attempt | undefined>;
}

/** Shows the server's questions during `work`, until they are answered or it ends. */
export async function withQuestions<Result>(
  work: (listener: Listener) => Promise<Result>,
  stop = new AbortController(),
  onNote?: (note: string) => void,
): Promise<Result> {
  const cancel = () => stop.abort();
  try {
    return await work({
      signal: stop.signal,
      onEvent({ note, question }) {
        if (note) onNote?.(note);
        if (question) questions.value = [...questions.value, { ...question, cancel }];
      },
    });
  } finally {
    questions.value = questions.value.filter((each) => each.cancel !== cancel);
  }
}

async function attempt(key: string, work: (listener: Listener) => Promise<Made>, call?: NewCall): Promise<void> {
  const [slot, stop] = [attemptOf(key), new AbortController()];
  attempts.delete(key);
  attempts.set(key, slot);
  for (const old of [...attempts.values()].filter((each) => each.peek()?.made).slice(0, -MAX_KEPT))
    old.value = undefined;
  slot.value?.cancel?.();
  const cancel = () => stop.abort();
  // The last result stays in view until the next is there.
  slot.value = { ...slot.value, cancel, notes: [] };
  const update = (next: (now: Attempt) => Attempt) => {
    if (slot.value?.cancel === cancel) slot.value = next(slot.value);
  };
  const onNote = (note: string) => update((now) => ({ ...now, notes: [...now.notes, note].slice(-MAX_NOTES) }));
  const ended = await withQuestions(work, stop, onNote).then(
    (made) => ({ made }),
    (error) => ({ error: stop.signal.aborted ? "Cancelled" : messageOf(error) }),
  );
  update(() => ({ notes: [], call, ...ended }));
}

export const makeCall = (key: string, call: NewCall) => attempt(key, (listener) => ask("run", call, listener), call);

export const replayKey = (number: number) => `${run.value} ${number}`;
export const replay = (number: number) => attempt(replayKey(number), (listener) => ask("replay", { number }, listener));

let seen: { run: unknown; saves: number | undefined } = { run: undefined, saves: undefined };
effect(() => {
  const [before, now] = [seen, { run: run.value, saves: state.value?.saves }];
  seen = now;
  untracked(() => {
    if (now.run !== before.run) repeated.value = [];
    else if (now.saves !== before.saves) void replayInOrder(repeated.value);
  });
});

async function replayInOrder(numbers: number[]): Promise<void> {
  for (const number of numbers) await replay(number);
}
