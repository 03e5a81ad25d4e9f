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

/** Resolves when what it looks for is there. It stops looking once `signal` aborts. */
export type Sign = (signal: AbortSignal) => Promise<void>;

export function portOpens(port: number): Sign {
  return async (signal) => {
    while (!(await portAccepts(port))) await sleep(PORT_POLL_MS, signal);
  };
}

export function lineAppears(ring: LogRing, after: number, pattern: RegExp, filter: (line: LogLine) => boolean): Sign {
  return (signal) =>
    new Promise((resolve, reject) => {
      let checked = after;
      const check = () => {
        try {
          if (matching(ring.since(checked).filter(filter), pattern).length > 0) resolve();
          checked = Math.max(checked, ring.cursor);
        } catch (error) {
          reject(error);
        }
      };
      signal.addEventListener("abort", ring.onOutput(check));
      check();
    });
}
