import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { Dossiers, isAuthored, isUsualOutput, type KindOfNew } from "./file-kinds.ts";

export type Step = "build" | "start";

const MAX_FINGERPRINT_BYTES = 16 * 1024 * 1024;

interface Suspect {
  /** The steps that are known to write it. */
  writtenIn: Set<Step>;
  /** Attempts of the reload under way in which it changed, and in which it came back with the same content. */
  strikes: number;
  rewrites: number;
  lastAttempt: number;
  /** It has changed while nothing of ours could have done it. */
  saved?: boolean;
  /** Its content when the current attempt began. */
  fingerprint?: string | undefined;
}

function fingerprintOf(path: string): string | undefined {
  try {
    if (statSync(path).size <= MAX_FINGERPRINT_BYTES)
      return createHash("sha1").update(readFileSync(path)).digest("base64");
  } catch {
    // A file that is not there shows nothing either way.
  }
  return undefined;
}

/**
 * Tells saves from what a build or a starting server writes. No system says who wrote a file, and to ignore a save would
 * serve stale code, so a file is blamed only when it keeps one reload from ever ending. People stop; loops do not.
 */
export class ReloadWrites {
  private readonly dossiers: Dossiers<Suspect>;
  /** The files with strikes. */
  private readonly suspects = new Map<string, Suspect>();
  /** Changed during the step under way, and judged when it ends. */
  private readonly deferred = new Set<string>();
  /** Those of them that first appeared in it. */
  private readonly newcomers = new Set<string>();
  private attempt = 0;
  private interrupted = false;

  constructor(
    private readonly pathOf: (file: string) => string,
    private readonly kindOfNew: KindOfNew,
  ) {
    this.dossiers = new Dossiers(
      kindOfNew,
      () => ({ writtenIn: new Set(), strikes: 0, rewrites: 0, lastAttempt: -1 }),
      ({ strikes, writtenIn }) => strikes > 0 || writtenIn.size > 0,
    );
  }

  isWrittenAtStart(file: string): boolean {
    return this.dossiers.has(file) && this.dossiers.of(file).writtenIn.has("start");
  }

  attemptBegins(): void {
    this.attempt++;
    this.deferred.clear();
    this.newcomers.clear();
    for (const [file, suspect] of this.suspects) suspect.fingerprint = fingerprintOf(this.pathOf(file));
  }

  /** The reload has ended by itself, so what changed during it was no loop. */
  reloadEnded(): void {
    for (const suspect of this.suspects.values())
      Object.assign(suspect, { strikes: 0, rewrites: 0, fingerprint: undefined });
    this.suspects.clear();
    this.interrupted = false;
  }

  /** The file has changed outside any build or start, and the server is not behind it. */
  acquit(file: string): void {
    this.suspects.delete(file);
    this.dossiers.renew(file).saved = true;
  }

  judge(file: string, step: Step): "reload" | "ignore" | "blame" {
    if (!this.dossiers.has(file) && this.kindOfNew(file) !== undefined) this.newcomers.add(file);
    const suspect = this.dossiers.of(file);
    if (suspect.writtenIn.has(step)) return "ignore";
    if (step === "build" && isUsualOutput(file)) {
      suspect.writtenIn.add(step);
      return "blame";
    }
    if (suspect.lastAttempt !== this.attempt) suspect.strikes++;
    suspect.lastAttempt = this.attempt;
    this.suspects.set(file, suspect);
    // A step that is cut short again and again would never show what it writes. A new file may be its own scratch.
    if (!this.newcomers.has(file) && (suspect.saved ? suspect.strikes <= 3 : !this.interrupted)) {
      this.interrupted ||= !suspect.saved;
      return "reload";
    }
    this.deferred.add(file);
    return "ignore";
  }

  /** The files that `step` turns out to write, and one whose change it may have missed. */
  stepEnded(step: Step): { blamed: string[]; missed?: { file: string; pauseMs: number } } {
    const outcome: ReturnType<ReloadWrites["stepEnded"]> = { blamed: [] };
    for (const file of this.deferred) {
      if (this.newcomers.has(file) && !existsSync(this.pathOf(file))) continue;
      const suspect = this.dossiers.of(file);
      const isRewrite = suspect.fingerprint !== undefined && suspect.fingerprint === fingerprintOf(this.pathOf(file));
      suspect.rewrites = isRewrite ? suspect.rewrites + 1 : 0;
      if (suspect.rewrites >= 2 || suspect.strikes >= (suspect.saved ? 10 : isAuthored(file) ? 6 : 5)) {
        suspect.writtenIn.add(step);
        outcome.blamed.push(file);
      } else {
        // The pause lets a person who is still typing be seen doing so while nothing of ours runs.
        const pauseMs = isRewrite ? 0 : Math.min(1000, Math.max(0, suspect.strikes - 2) * 300);
        outcome.missed = { file, pauseMs: Math.max(pauseMs, outcome.missed?.pauseMs ?? 0) };
      }
    }
    this.deferred.clear();
    this.newcomers.clear();
    return outcome;
  }
}
