import type { AccessRecord } from "../runtime/access-log.ts";
import { type Fingerprint, fingerprintOf, parseFingerprint } from "./fingerprint.ts";

export type Writer = "server" | "build";

export interface Write {
  by: Writer;
  /** Undefined while the write is under way. */
  after: Fingerprint | undefined;
}

/** The writes that hooks have reported, each as a step from one state of a file to the next. */
export class Writes {
  /** By real path, and then by the stamp that the write started from. */
  private steps = new Map<string, Map<string, Write>>();
  private readonly underWay = new Map<string, { write: Write; run: string; writers: number }>();
  count = 0;

  add({ kind, run, state }: AccessRecord, path: string, by: Writer): void {
    const open = this.underWay.get(path);
    if (kind === "B" && open) open.writers++;
    else if (kind === "B") {
      const write = { by, after: undefined };
      this.underWay.set(path, { write, run, writers: 1 });
      this.steps.set(path, (this.steps.get(path) ?? new Map()).set(parseFingerprint(state).stamp, write));
      this.count++;
    } else if (open && --open.writers === 0) {
      open.write.after = parseFingerprint(state);
      this.underWay.delete(path);
    }
  }

  has(path: string): boolean {
    return this.steps.has(path);
  }

  from(path: string, { stamp }: Fingerprint): Write | undefined {
    return this.steps.get(path)?.get(stamp);
  }

  /** Ends the writes of processes that died in the middle of one. Gives their paths. */
  endAllBut(liveRun: string | undefined, by: Writer): string[] {
    return [...this.underWay].flatMap(([path, { write, run }]) => {
      if (write.by !== by || run === liveRun) return [];
      write.after = fingerprintOf(path);
      this.underWay.delete(path);
      return path;
    });
  }

  forget(path: string): void {
    if (!this.underWay.has(path)) this.steps.delete(path);
  }

  forgetFinished(): void {
    this.steps = new Map([...this.steps].filter(([path]) => this.underWay.has(path)));
    this.count = 0;
  }
}
