import { Writable } from "node:stream";

/** A stream that hands each chunk to `take`, and never fills. */
export const writingTo = (take: (chunk: Buffer) => unknown): Writable =>
  new Writable({ write: (chunk, _, done) => done(void take(chunk)) });
