import type { Change } from "./changes.ts";
import { exists } from "./fingerprint.ts";

/** A file that only ever changes while a build or a start runs is most likely written by it. */
const MAX_ATTEMPTS = 3;
/** For a file that also changes at other times, as it does when a person saves it. */
const MAX_RELOADS_WITHOUT_A_CALL = 20;

/** A program may make up a new name each time, so all new files count as one. */
const keyOf = ({ path, before }: Change) => (exists(before) ? path : "new files");

/** Stops the endless reloads caused by a file that a program with no hook writes. It never ignores a file. */
export class LoopGuard {
  /** For each file, the attempts of the reload under way in which it changed. */
  private readonly attempts = new Map<string, number>();
  private readonly reloads = new Map<string, number>();
  private readonly savedBetweenReloads = new Set<string>();
  private readonly countedInThisAttempt = new Set<string>();
  private readonly lastUndone = new Map<string, Set<string>>();
  private readonly generated = new Set<string>();
  private wasInterrupted = false;

  get isCounting(): boolean {
    return this.reloads.size > 0;
  }

  onCall(): void {
    this.reloads.clear();
  }

  /** Counts changes made between reloads. Returns those that are looping, and so must wait for a request. */
  countSaves<Saved extends Change>(changes: Saved[]): Saved[] {
    for (const { path } of changes) this.savedBetweenReloads.add(path);
    this.count(this.reloads, changes);
    return changes.filter((change) => this.isLooping(change));
  }

  /** Counts changes made during a build or a start. Returns one that has done so too often, if any. */
  countAttempt(changes: Change[]): Change | undefined {
    const uncounted = changes.filter((change) => !this.countedInThisAttempt.has(keyOf(change)));
    for (const change of uncounted) this.countedInThisAttempt.add(keyOf(change));
    this.count(this.attempts, uncounted);
    this.count(this.reloads, uncounted);
    const endless = changes.find(
      (change) =>
        this.isLooping(change) ||
        (!this.savedBetweenReloads.has(change.path) && this.attemptsOf(change) >= MAX_ATTEMPTS),
    );
    if (endless) this.savedBetweenReloads.delete(endless.path);
    return endless;
  }

  /** The step may have read these while they were changed. A file that two steps in a row put back is their own. */
  undoneByHand(step: string, undone: Change[]): Change[] {
    for (const { path } of undone) if (this.lastUndone.get(step)?.has(path)) this.generated.add(path);
    this.lastUndone.set(step, new Set(undone.map(({ path }) => path)));
    return undone.filter((change) => !this.generated.has(change.path) && this.attemptsOf(change) < MAX_ATTEMPTS - 1);
  }

  attemptsOf(change: Change): number {
    return this.attempts.get(keyOf(change)) ?? 0;
  }

  /** Limits interruptions: a build that restarted for each file that it writes would never finish. */
  allowsInterrupt(change: Change): boolean {
    const reloads = this.reloads.get(keyOf(change)) ?? 0;
    if (reloads + 1 >= MAX_RELOADS_WITHOUT_A_CALL) return false;
    if (this.savedBetweenReloads.has(change.path)) return true;
    if (this.wasInterrupted) return false;
    this.wasInterrupted = true;
    return true;
  }

  attemptBegins(): void {
    this.countedInThisAttempt.clear();
  }

  reloadEnded(): void {
    this.attempts.clear();
    this.wasInterrupted = false;
  }

  private isLooping(change: Change): boolean {
    return (this.reloads.get(keyOf(change)) ?? 0) >= MAX_RELOADS_WITHOUT_A_CALL;
  }

  private count(counts: Map<string, number>, changes: Change[]): void {
    for (const key of new Set(changes.map(keyOf))) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
}
