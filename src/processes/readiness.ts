import { connect } from "node:net";
import { sleep } from "../base/time.ts";
import type { LogLine } from "../child/log-line.ts";
import { matching } from "../child/log-query.ts";
import type { LogRing } from "../child/log-ring.ts";

const PORT_POLL_MS = 10;
/** `localhost` is one or the other, depending on the system. */
const LOOPBACK_ADDRESSES = ["127.0.0.1", "::1"];

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 1000 });
    const finish = (accepted: boolean) => {
      resolve(accepted);
      socket.destroy();
    };
    // Linux can connect a socket to itself when it happens to pick the same port for both ends.
    socket.on("connect", () => finish(socket.localPort !== port));
    socket.on("error", () => finish(false)).on("timeout", () => finish(false));
  });
}

export const portAccepts = async (port: number): Promise<boolean> =>
  (await Promise.all(LOOPBACK_ADDRESSES.map((host) => accepts(host, port)))).includes(true);

export async function portOpens(port: number, signal: AbortSignal): Promise<void> {
  while (!(await portAccepts(port))) await sleep(PORT_POLL_MS, signal);
}

/** Resolves when a line after `cursor` matches. It stops looking, and never settles, once `signal` aborts. */
export function lineAppears(
  ring: LogRing,
  { cursor, pattern, filter }: { cursor: number; pattern: RegExp; filter: (line: LogLine) => boolean },
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let checked = cursor;
    const check = () => {
      try {
        const found = matching(ring.since(checked).filter(filter), pattern).length > 0;
        checked = Math.max(checked, ring.cursor);
        if (!found) return;
        resolve();
      } catch (error) {
        reject(error);
      }
      stop();
    };
    const stop = ring.onOutput(check);
    signal.addEventListener("abort", stop);
    check();
  });
}
