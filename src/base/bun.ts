/** Where Bun, which the executables run on, differs from Node in ways that matter here. */
import { Writable } from "node:stream";

export const bun = (globalThis as { Bun?: { isStandaloneExecutable?: boolean; gc(now: boolean): void } }).Bun;

const SMALL_BYTES = 64 * 1024;
const COLLECT_EVERY_BYTES = 8 * 1024 * 1024;
let uncollectedBytes = 0;

/** Forces a collection every few MiB. Under heavy output, Bun keeps several times as much garbage as Node. */
export function collectAfter(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  bun?.gc(true);
}

/** Messages make less garbage than log lines, and each collection delays them, so they count for a quarter. */
export const collectAfterMessageBytes = (bytes: number): void => collectAfter(bytes / 4);

/**
 * Bun's stdout, stderr and child stdin do not report unsent bytes and cannot be corked. This wrapper adds both, for
 * back-pressure and to know when it is safe to exit.
 */
export function withBackpressure(stream: Writable): Writable {
  if (!bun) return stream;
  const outer = new Writable({
    write: (chunk, _, done) => stream.write(chunk, done),
    writev(writes, done) {
      const chunks = writes.map(({ chunk }) => chunk as Buffer);
      const joined =
        chunks.reduce((sum, { length }) => sum + length, 0) <= SMALL_BYTES ? [Buffer.concat(chunks)] : chunks;
      let unsent = joined.length;
      for (const chunk of joined) stream.write(chunk, (error) => --unsent === 0 && done(error));
    },
    final(done) {
      stream.end();
      done();
    },
  });
  stream.on("error", (error) => outer.destroy(error)).on("close", () => outer.destroy());
  return Object.assign(outer, { isTTY: (stream as NodeJS.WriteStream).isTTY });
}
