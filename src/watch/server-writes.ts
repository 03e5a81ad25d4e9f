import { Dossiers, isCode, type KindOfNew } from "./file-kinds.ts";

/** The running server when a file changed. */
export interface ServerState {
  /** Counts the servers that have become ready. */
  generation: number;
  ageMs: number;
  callIsOpen: boolean;
  /** People and agents call between saves. A loop goes on without. */
  wasCalled: boolean;
}

/** `suspected` is a reload that says nothing about who wrote the file. `blame` is a last one. `recurs` deserves a word. */
export type Verdict = { action: "ignore" | "saved" | "suspected" | "blame"; pauseMs?: number; recurs?: boolean };

const CALLS_IN_A_ROW = 3;
const STARTS_IN_A_ROW = 5;
const STARTS_IN_A_ROW_FOR_CODE = 20;

interface Suspect {
  /** When it last caused a reload. */
  generation: number;
  ageMs: number;
  /** Servers in a row under which it changed at the same age, and during a call. */
  punctual: number;
  inCalls: number;
  /** Servers in a row that it has ended, and how many of the last of them were never called. */
  inARow: number;
  uncalled: number;
  /** Once blamed: the longest gap after the start, or after a write, at which a write is the server's. */
  gapMs?: number | undefined;
  lastWrite?: { generation: number; ageMs: number };
}

/**
 * Tells saves from what a running server writes. A server writes at the same age each time, however long the reload was
 * put off, which no person and no other program's timer does. Blame covers only the moments that fit what was seen.
 */
export class ServerWrites {
  private readonly dossiers: Dossiers<Suspect>;

  constructor(kindOfNew: KindOfNew) {
    this.dossiers = new Dossiers(
      (file) => (isCode(file) ? undefined : kindOfNew(file)),
      () => ({ generation: -1, ageMs: 0, punctual: 0, inCalls: 0, inARow: 0, uncalled: 0 }),
      ({ generation }) => generation >= 0,
    );
  }

  /** `isWrittenAtStart` says that a starting server is known to write the file. */
  judge(file: string, server: ServerState, isWrittenAtStart: boolean): Verdict {
    const suspect = this.dossiers.of(file);
    const { generation, ageMs, callIsOpen, wasCalled } = server;
    if (suspect.generation === generation) return { action: isCode(file) ? "saved" : "suspected" };
    if (this.fitsBlame(suspect, server)) return { action: "ignore" };

    const follows = suspect.generation === generation - 1;
    suspect.inARow = follows ? suspect.inARow + 1 : 1;
    suspect.uncalled = wasCalled ? 0 : follows ? suspect.uncalled + 1 : 1;
    // Another proxy's server on the same project: each one's start would reload the other.
    if (isWrittenAtStart && suspect.uncalled >= STARTS_IN_A_ROW && !isCode(file)) {
      suspect.generation = -1;
      return { action: "ignore" };
    }
    const toleranceMs = Math.min(1000, 50 + ageMs / 10);
    const onTime = follows && Math.abs(ageMs - suspect.ageMs) <= toleranceMs;
    suspect.punctual = wasCalled ? 0 : onTime ? suspect.punctual + 1 : 1;
    suspect.inCalls = callIsOpen && !isCode(file) ? (follows ? suspect.inCalls : 0) + 1 : 0;
    Object.assign(suspect, { generation, ageMs });

    if (suspect.inCalls >= CALLS_IN_A_ROW) return { action: "blame" };
    if (suspect.punctual >= (isCode(file) ? STARTS_IN_A_ROW_FOR_CODE : STARTS_IN_A_ROW)) {
      suspect.gapMs = ageMs + 2 * toleranceMs + 200;
      return { action: "blame" };
    }
    const action =
      isCode(file) || (suspect.punctual <= 1 && suspect.inCalls === 0 && suspect.gapMs === undefined)
        ? "saved"
        : "suspected";
    return {
      action,
      recurs: suspect.inARow === STARTS_IN_A_ROW && !isCode(file),
      pauseMs: suspect.punctual % 2 === 0 && suspect.punctual > 0 ? 3 * toleranceMs : 0,
    };
  }

  private fitsBlame(suspect: Suspect, { generation, ageMs, callIsOpen }: ServerState): boolean {
    if (callIsOpen && suspect.inCalls >= CALLS_IN_A_ROW) return true;
    if (suspect.gapMs === undefined) return false;
    const sinceMs = suspect.lastWrite?.generation === generation ? suspect.lastWrite.ageMs : undefined;
    if (ageMs - (sinceMs ?? 0) <= suspect.gapMs) {
      suspect.lastWrite = { generation, ageMs };
      return true;
    }
    // This server let the moment pass, so the blame was wrong.
    if (sinceMs === undefined) suspect.gapMs = undefined;
    return false;
  }
}
