import { closeSync, openSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const PREFIX = ".reloaderoo-cookie-";
/** A lost event must not hold calls for ever. */
const TIMEOUT_MS = 1000;

/** Flushes events that arrive late: creates a temporary "cookie" file, whose event follows all earlier ones. */
export class Cookies {
  private readonly waiting = new Map<string, () => void>();
  private count = 0;

  /** Handles an event. Returns whether `path` is a cookie, ours or another reloaderoo's. */
  onEvent(path: string): boolean {
    const name = basename(path);
    this.waiting.get(name)?.();
    return name.startsWith(PREFIX);
  }

  send(dirs: string[], done: () => void): void {
    let open = dirs.length + 1;
    const countDown = () => --open === 0 && done();
    for (const dir of dirs) {
      const name = `${PREFIX}${process.pid}-${++this.count}`;
      const finish = () => {
        clearTimeout(timer);
        this.waiting.delete(name);
        countDown();
      };
      const timer = setTimeout(finish, TIMEOUT_MS);
      this.waiting.set(name, finish);
      try {
        closeSync(openSync(join(dir, name), "w", 0o600));
        unlinkSync(join(dir, name));
      } catch {
        finish();
      }
    }
    countDown();
  }
}
