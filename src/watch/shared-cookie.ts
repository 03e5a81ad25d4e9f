import { mkdtempSync, openSync, rmSync, watch, writeSync } from "node:fs";
import { privateFolder } from "../base/private-folder.ts";
import { PATIENCE_MS } from "./cookies.ts";

/** Linux has one queue for all watches, so a write to a nameless file is cookie enough, and the project is left alone. */
export class SharedCookie {
  /** Two files take turns, because Bun drops an event that repeats the one before. */
  private descriptors: number[] | undefined;
  /** Those whose write is on its way, and those who came after it. */
  private waiting: (() => void)[] = [];
  private next: (() => void)[] = [];
  private readonly patience = setTimeout(() => this.returned(), PATIENCE_MS).unref();

  send(done: () => void): void {
    this.next.push(done);
    if (this.waiting.length === 0) this.write();
  }

  /** Throws when the system has no watch left for it. */
  open(): number[] {
    if (this.descriptors) return this.descriptors;
    const folder = mkdtempSync(`${privateFolder()}cookies-`);
    try {
      watch(folder, { persistent: false }, (event) => event === "change" && this.returned()).on("error", () => {});
      this.descriptors = ["a", "b"].map((name) => openSync(`${folder}/${name}`, "wx"));
      return this.descriptors;
    } finally {
      // Events still come for as long as the files are open, and nothing is left to clean up.
      rmSync(folder, { recursive: true });
    }
  }

  private write(): void {
    [this.waiting, this.next] = [this.next, []];
    this.patience.refresh();
    try {
      writeSync(this.open().reverse()[0] as number, ".", 0);
    } catch {
      // The wait then runs to its limit, by which time late events have come too.
    }
  }

  private returned(): void {
    const served = this.waiting;
    this.waiting = [];
    if (this.next.length > 0) this.write();
    for (const done of served) done();
  }
}
