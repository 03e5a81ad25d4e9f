import { mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { attempt } from "./attempt.ts";
import { errnoOf } from "./failure.ts";
import { sleep } from "./time.ts";

/** A holder keeps touching its lock, so an older one was left by a process that died. */
const STALE_MS = 3000;
const TOUCH_EVERY_MS = 500;
const RETRY_MS = 5;

/** Runs `work` while no other process holds `lock`, which is the path of a folder to create. */
export async function withLock<T>(lock: string, work: () => Promise<T> | T): Promise<T> {
  const release = () => rmSync(lock, { recursive: true, force: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
      const age = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
      if (age > STALE_MS) release();
      else await sleep(RETRY_MS);
    }
  }
  const timer = setInterval(() => attempt(() => utimesSync(lock, new Date(), new Date())), TOUCH_EVERY_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    release();
  }
}
