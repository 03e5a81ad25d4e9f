import { closeSync, openSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const PREFIX = ".reloaderoo-cookie-";
/** A cookie that never comes back must not hold calls for ever. */
const TIMEOUT_MS = 1000;

/** Where events arrive late, a file of our own marks a place in their order: all before it have then been seen. */
export class Cookies {
  private readonly waiting = new Map<string, () => void>();
  private count = 0;

  /** Says whether `path` is a cookie, ours or a twin's. */
  returned(path: string): boolean {
    const name = basename(path);
    this.waiting.get(name)?.();
    return name.startsWith(PREFIX);
  }

  send(dirs: string[], done: () => void): void {
    let open = dirs.length + 1;
    const countDown = () => --open === 0 && done();
    for (const dir of dirs) {
      const name = `${PREFIX}${process.pid}-${++this.count}`;
      const back = () => {
        clearTimeout(timer);
        this.waiting.delete(name);
        countDown();
      };
      const timer = setTimeout(back, TIMEOUT_MS);
      this.waiting.set(name, back);
      try {
        closeSync(openSync(join(dir, name), "w", 0o600));
        unlinkSync(join(dir, name));
      } catch {
        back();
      }
    }
    countDown();
  }
}
