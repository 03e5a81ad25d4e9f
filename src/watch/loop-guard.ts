import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

/** What our own processes were doing when a file changed. No system says who wrote it. */
export interface Situation {
  /** A build or a server's start was under way. */
  reloading: boolean;
  /** How long the server has been ready, if there is one. */
  serverAgeMs: number | undefined;
  callIsOpen: boolean;
  /** Whether this server has been called at all. People and agents call between saves; a loop does not. */
  wasCalled: boolean;
}

export type Verdict = "reload" | "ignore" | "blame";

/** Files of kinds that people write. A running server is never blamed for these. */
const AUTHORED =
  /\.([cm]?[jt]sx?|py[iw]?|go|rs|java|kts?|[cf]s|[cf]sproj|rb|php|swift|[ch](pp)?|sh|lua|exs?|dart|zig|scala|vue|svelte|sql|html?|css|mdx?|toml|ya?ml|mod|gradle|proto|graphql)$|(^|\/)(\.env[^/]*|package\.json|tsconfig[^/]*\.json)$/;
const USUAL_OUTPUT = /^(dist|build|out|target|obj)\//;
const YOUNG_MS = 2000;
const MAX_FINGERPRINT_BYTES = 64 * 1024 * 1024;

interface Suspect {
  /** Reload attempts in a row in which it changed while we were at work. */
  strikes: number;
  lastAttempt: number;
  /** It has changed while nothing of ours could have done it. */
  saved?: boolean;
  blamed?: boolean;
  /** Its content when the current attempt began. */
  fingerprint?: string | undefined;
  serverAgeMs?: number;
}

export function fingerprintOf(path: string): string | undefined {
  try {
    const content = readFileSync(path);
    return content.length > MAX_FINGERPRINT_BYTES ? undefined : createHash("sha1").update(content).digest("base64");
  } catch {
    return "missing";
  }
}

/**
 * Tells saves from what a build or the server writes. To ignore a save would serve stale code, so a file is blamed only
 * when it comes back with the same content, or changes in reload after reload.
 */
export class LoopGuard {
  private readonly files = new Map<string, Suspect>();
  /** Changed during the step under way, and judged by their content when it ends. */
  private readonly deferred = new Set<string>();
  private attempt = 0;
  private interrupted = false;

  /** Files are named relative to the project, with forward slashes. */
  constructor(private readonly fingerprint: (file: string) => string | undefined) {}

  attemptBegins(): void {
    this.attempt++;
    this.deferred.clear();
    for (const [file, suspect] of this.files) {
      suspect.fingerprint = suspect.strikes > 0 && !suspect.blamed ? this.fingerprint(file) : undefined;
    }
  }

  /** An attempt has run to its end. What it did not touch is no part of a loop. */
  reloadEnded(): void {
    this.interrupted = false;
    for (const suspect of this.files.values()) if (suspect.lastAttempt < this.attempt - 1) suspect.strikes = 0;
  }

  judge(file: string, situation: Situation): Verdict {
    const suspect = this.files.get(file) ?? { strikes: 0, lastAttempt: -1 };
    this.files.set(file, suspect);
    if (situation.reloading) return suspect.blamed ? "ignore" : this.judgeDuringReload(file, suspect);
    const { serverAgeMs } = situation;
    if (serverAgeMs === undefined) return this.acquit(suspect);
    if (!AUTHORED.test(file)) return suspect.blamed ? "ignore" : this.judgeData(suspect, situation, serverAgeMs);
    if (serverAgeMs >= YOUNG_MS || situation.wasCalled) return this.acquit(suspect);
    if (this.isUnchanged(file, suspect)) return "ignore";
    Object.assign(suspect, { strikes: 1, lastAttempt: this.attempt, blamed: false });
    return "reload";
  }

  /** At the end of a build or a start: the files that it turns out to write, and one that it may have missed. */
  stepEnded(): { blamed: string[]; missed?: { file: string; pauseMs: number } } {
    const outcome: ReturnType<LoopGuard["stepEnded"]> = { blamed: [] };
    for (const file of this.deferred) {
      const suspect = this.files.get(file) as Suspect;
      const limit = suspect.saved ? 8 : AUTHORED.test(file) ? 5 : 3;
      suspect.blamed = suspect.strikes >= limit || this.isUnchanged(file, suspect);
      if (suspect.blamed) outcome.blamed.push(file);
      // The pause lets a person who is still typing be seen doing so while nothing of ours runs.
      else outcome.missed = { file, pauseMs: Math.min(1000, Math.max(0, suspect.strikes - 2) * 400) };
    }
    this.deferred.clear();
    return outcome;
  }

  private judgeDuringReload(file: string, suspect: Suspect): Verdict {
    if (!suspect.saved && USUAL_OUTPUT.test(file)) return this.blame(suspect);
    this.strike(suspect);
    // A step that is cut short again and again would never show what it writes.
    if (suspect.saved ? suspect.strikes <= 3 : !this.interrupted) {
      this.interrupted ||= !suspect.saved;
      return "reload";
    }
    this.deferred.add(file);
    return "ignore";
  }

  private judgeData(suspect: Suspect, { callIsOpen, wasCalled }: Situation, ageMs: number): Verdict {
    if (suspect.lastAttempt === this.attempt && suspect.serverAgeMs !== undefined) return "reload";
    const punctual = Math.abs(ageMs - (suspect.serverAgeMs ?? Number.NaN)) <= 30 + ageMs / 100;
    const automatic = (punctual && !wasCalled) || (!suspect.saved && (callIsOpen || (!wasCalled && ageMs < YOUNG_MS)));
    suspect.serverAgeMs = ageMs;
    if (!automatic) {
      suspect.saved ||= ageMs >= YOUNG_MS;
      Object.assign(suspect, { strikes: 0, lastAttempt: this.attempt });
      return "reload";
    }
    this.strike(suspect);
    return suspect.strikes > 3 ? this.blame(suspect) : "reload";
  }

  private isUnchanged(file: string, { fingerprint }: Suspect): boolean {
    return fingerprint !== undefined && fingerprint === this.fingerprint(file);
  }

  private strike(suspect: Suspect): void {
    if (suspect.lastAttempt !== this.attempt) suspect.strikes++;
    suspect.lastAttempt = this.attempt;
  }

  private acquit(suspect: Suspect): Verdict {
    Object.assign(suspect, { strikes: 0, saved: true, blamed: false });
    return "reload";
  }

  private blame(suspect: Suspect): Verdict {
    suspect.blamed = true;
    return "blame";
  }
}
