import type { AccessRecord } from "../runtime/access-log.ts";
import { type Fingerprint, fingerprintOf, parseFingerprint } from "./fingerprint.ts";

export type Writer = "server" | "build";

export interface Write {
  by: Writer;
  /** Its position in the order of reports. */
  order: number;
  /** Undefined while the write is under way. */
  after: Fingerprint | undefined;
}

/** The writes that hooks have reported, each as a step from one state of a file to the next. */
export class WriteHistory {
  /** By real path, and then by the stamp that the write started from. */
  private steps = new Map<string, Map<string, Write>>();
  private readonly inProgress = new Map<string, { write: Write; start: string; run: string; writers: number }>();
  private lastOrder = 0;
  count = 0;

  add({ kind, run, state }: AccessRecord, path: string, by: Writer): void {
    const open = this.inProgress.get(path);
    if (kind === "B" && open) open.writers++;
    else if (kind === "B") {
      const write = { by, order: ++this.lastOrder, after: undefined };
      const start = parseFingerprint(state).stamp;
      this.inProgress.set(path, { write, start, run, writers: 1 });
      this.steps.set(path, (this.steps.get(path) ?? new Map()).set(start, write));
      this.count++;
    } else if (open && --open.writers === 0) {
      open.write.after = parseFingerprint(state);
      this.inProgress.delete(path);
    }
  }

  has(path: string): boolean {
    return this.steps.has(path);
  }

  /** The stamp that the write under way started from, if there is one. */
  startOf(path: string): string | undefined {
    return this.inProgress.get(path)?.start;
  }

  /** Returns a function from a state to the write that started there. It never goes back, since states can recur. */
  replayer(path: string): (state: Fingerprint) => Write | undefined {
    let order = 0;
    return ({ stamp }) => {
      const write = this.steps.get(path)?.get(stamp);
      if (!write || write.order <= order) return undefined;
      order = write.order;
      return write;
    };
  }

  /** Ends the writes of processes that died in the middle of one. Returns their paths. */
  endAllBut(liveRun: string | undefined, by: Writer): string[] {
    return [...this.inProgress].flatMap(([path, { write, run }]) => {
      if (write.by !== by || run === liveRun) return [];
      write.after = fingerprintOf(path);
      this.inProgress.delete(path);
      return path;
    });
  }

  forget(path: string): void {
    if (!this.inProgress.has(path)) this.steps.delete(path);
  }

  forgetFinished(): void {
    this.steps = new Map([...this.steps].filter(([path]) => this.inProgress.has(path)));
    this.count = 0;
  }
}
