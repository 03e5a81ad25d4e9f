import assert from "node:assert/strict";
import type { RawClient } from "./raw-client.ts";
import { elapsedMs } from "./row.ts";

/** Some checked work on an open connection. It gives the milliseconds that it took. */
export type Workload = (client: Pick<RawClient, "call">) => Promise<number>;

let echoes = 0;

export const roundTrip: Workload = async (client) => {
  // No two alike, so that an answer given to the wrong call is noticed.
  const sent = `message ${++echoes}`;
  const { text, ms } = await client.call("echo", { text: sent });
  assert.equal(text, sent);
  return ms;
};

export const inFlight =
  (calls: number): Workload =>
  (client) =>
    elapsedMs(() => Promise.all(Array.from({ length: calls }, () => roundTrip(client))));

export const largeResult =
  (length: number): Workload =>
  async (client) => {
    const { text, ms } = await client.call("fill", { length });
    assert.equal(text.length, length);
    return ms;
  };

export function largeArgument(length: number): Workload {
  let text: string | undefined;
  return async (client) => {
    text ??= "".padEnd(length, 'A line with "quotes" in it, as in real files.\n');
    const answer = await client.call("measure", { text });
    assert.equal(Number(answer.text), length);
    return answer.ms;
  };
}
