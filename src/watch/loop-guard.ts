import type { Change } from "./changes.ts";
import { exists } from "./fingerprint.ts";

/** A file that only ever changes while a build or a start runs is most likely written by it. */
const MAX_ATTEMPTS = 3;
/** For a file that also changes at other times, as it does when a person saves it. */
const MAX_RELOADS_WITHOUT_A_CALL = 20;

/** A program may make up a new name each time, so all new files count as one. */
const keyOf = ({ path, before }: Change) => (exists(before) ? path : "new files");

/** Ends the reloads that a file would cause for ever, if a program with no hook writes it. It never ignores a file. */
export class LoopGuard {
  /** For each file, the attempts of the reload under way in which it changed. */
  private readonly attempts = new Map<string, number>();
  private readonly reloads = new Map<string, number>();
  private readonly savedBetweenReloads = new Set<string>();
  private readonly countedInThisAttempt = new Set<string>();
  private wasCutShort = false;

  get isCounting(): boolean {
    return this.reloads.size > 0;
  }

  called(): void {
    this.reloads.clear();
  }

  /** Counts changes that came while nothing was being built or started. Gives those that must wait for a request. */
  countSaves(changes: Change[]): Change[] {
    for (const { path } of changes) this.savedBetweenReloads.add(path);
    this.count(this.reloads, changes);
    return changes.filter((change) => this.isLooping(change));
  }

  /** Counts changes that came during a build or a start. Gives one that has done so too often, if there is one. */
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

  attemptsOf(change: Change): number {
    return this.attempts.get(keyOf(change)) ?? 0;
  }

  /** A build that was cut short for each of its own files would never get to its end. */
  allowsCuttingShort(change: Change): boolean {
    const reloads = this.reloads.get(keyOf(change)) ?? 0;
    if (reloads + 1 >= MAX_RELOADS_WITHOUT_A_CALL) return false;
    if (this.savedBetweenReloads.has(change.path)) return true;
    if (this.wasCutShort) return false;
    this.wasCutShort = true;
    return true;
  }

  attemptBegins(): void {
    this.countedInThisAttempt.clear();
  }

  reloadEnded(): void {
    this.attempts.clear();
    this.wasCutShort = false;
  }

  private isLooping(change: Change): boolean {
    return (this.reloads.get(keyOf(change)) ?? 0) >= MAX_RELOADS_WITHOUT_A_CALL;
  }

  private count(counts: Map<string, number>, changes: Change[]): void {
    for (const key of new Set(changes.map(keyOf))) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
}
