import { Readable, Writable } from "node:stream";
import type { Streams } from "./wire.ts";

function pipe(): Streams {
  const input = new Readable({ read() {} });
  const output = new Writable({
    // Delivered asynchronously, like a real pipe, so that a response never arrives while its request is being sent.
    write(chunk, _, done) {
      queueMicrotask(() => input.push(chunk));
      done();
    },
    final(done) {
      queueMicrotask(() => input.push(null));
      done();
    },
  });
  return { input, output };
}

/** The two ends of a connection within this process. */
export function streamPair(): [Streams, Streams] {
  const [there, back] = [pipe(), pipe()];
  return [
    { input: back.input, output: there.output },
    { input: there.input, output: back.output },
  ];
}
