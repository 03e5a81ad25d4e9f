import { connect, type Socket } from "node:net";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { LONGEST_TIMER_MS, sleep } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { FRAME, onFrames, PROTOCOL, type RemoteCommand, sendFrame } from "./frames.ts";
import { isListOrStop, UNVERSIONED, versionMismatch } from "./versions.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
/** Extra time for the session's own timeout report to arrive, which includes the server's last output. */
const REPORT_MS = 500;

/** An explicit limit covers the whole command. The default covers only the time since the session's last frame. */
export interface Limit {
  ms: number;
  isExplicit: boolean;
}

export const limitOf = (given: number | undefined): Limit => ({
  ms: given ?? DEFAULT_TIMEOUT_MS,
  isExplicit: given !== undefined,
});

export class SessionTimeout extends Failure {
  constructor({ ms }: Limit, isAlive = false) {
    super(`Operation timed out after ${ms}ms`, {
      remedy: isAlive
        ? "The session has not finished. Raise --timeout if it needs longer."
        : "The session's process does not answer: it may be suspended or stuck. Resume or kill it, or use another name.",
    });
  }
}

/** Undefined when nobody listens there, and "busy" when the listener's queue is full. */
export function tryConnect(address: string): Promise<Socket | "busy" | undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect(address, () => resolve(socket));
    socket.on("error", (error) => {
      const code = errnoOf(error);
      if (code === "EAGAIN") resolve("busy");
      else if (code === "ENOENT" || code === "ECONNREFUSED" || code === "ENOTSOCK") resolve(undefined);
      else reject(new Failure(`Cannot reach the session: ${error.message}`));
    });
  });
}

async function connectWhenFree(address: string, limit: Limit): Promise<Socket | undefined> {
  for (const deadline = Date.now() + limit.ms; Date.now() < deadline; ) {
    const socket = await tryConnect(address);
    if (socket !== "busy") return socket;
    await sleep(10);
  }
  throw new SessionTimeout(limit);
}

/**
 * Runs a command line in a session. Returns its exit code, or undefined when there is no such session. The session has
 * the code loaded already, so a call costs little more than starting this process.
 */
export async function runInSession(
  address: string,
  argv: string[],
  host: Omit<Host, "stdin">,
  limit: Limit,
): Promise<number | undefined> {
  const socket = await connectWhenFree(address, limit);
  if (!socket) return undefined;
  const env = { MCPDEV_PROXY_TIMEOUT: host.env.MCPDEV_PROXY_TIMEOUT };
  const command: RemoteCommand = { argv, cwd: host.cwd, env, protocol: PROTOCOL, version: VERSION };
  sendFrame(socket, FRAME.command, JSON.stringify(command));
  // Opening it takes a while, and so does the answer.
  const { stdout } = host;
  const disconnect = () => socket.destroy();
  host.signal.addEventListener("abort", disconnect);
  let timer: NodeJS.Timeout | undefined;
  return new Promise<number>((resolve, reject) => {
    let lastFrameAt: number | undefined;
    let isReading = false;
    const expire = () => isReading || reject(new SessionTimeout(limit, Date.now() - (lastFrameAt ?? 0) < REPORT_MS));
    timer = setTimeout(expire, Math.min(limit.ms + REPORT_MS, LONGEST_TIMER_MS));
    socket.on("close", () => reject(new Failure("The session ended before it answered.")));

    // Time spent reading the user's input does not count against the limit.
    async function sendInput(socket: Socket, path: string): Promise<void> {
      isReading = true;
      await host.readInput(path).then(
        (text) => sendFrame(socket, FRAME.input, text),
        (error) => sendFrame(socket, FRAME.inputError, messageOf(error)),
      );
      isReading = false;
      timer?.refresh();
    }

    onFrames(socket, (type, payload) => {
      if (!lastFrameAt && type !== FRAME.alive && !isListOrStop(argv))
        host.stderr.write(`${versionMismatch(UNVERSIONED, VERSION)}\n`);
      lastFrameAt = Date.now();
      if (type === FRAME.stdout) stdout.write(payload);
      else if (type === FRAME.stderr) host.stderr.write(payload);
      else if (type === FRAME.exit) resolve(Number(payload));
      else if (type === FRAME.readInput) void sendInput(socket, payload.toString());
      if (!limit.isExplicit || type === FRAME.stdout) timer?.refresh();
    });
  }).finally(() => {
    clearTimeout(timer);
    host.signal.removeEventListener("abort", disconnect);
    disconnect();
  });
}
