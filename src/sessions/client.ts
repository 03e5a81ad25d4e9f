import { connect, type Socket } from "node:net";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { VERSION } from "../base/version.ts";
import { FRAME, onFrames, PROTOCOL, type RemoteCommand, sendFrame } from "./frames.ts";
import { isListOrStop, UNVERSIONED, versionMismatch } from "./versions.ts";

export const DEFAULT_TIMEOUT_MS = 30_000;
/** A session that is well reports a timeout itself, with the server's last output. This lets that report arrive. */
const REPORT_MS = 500;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A limit that the user gave is for the whole command. Any other is for the session's silence. */
export interface Limit {
  ms: number;
  isGiven: boolean;
}

export const limitOf = (given: number | undefined): Limit => ({
  ms: given ?? DEFAULT_TIMEOUT_MS,
  isGiven: given !== undefined,
});

export class NoAnswer extends Failure {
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
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new NoAnswer(limit);
}

/**
 * Has the session run a command line, and gives its exit code, or nothing when there is no such session.
 * The command runs over there, where its code is already loaded, so a call costs little more than starting this process.
 */
export async function runInSession(
  address: string,
  argv: string[],
  host: Host,
  limit: Limit,
): Promise<number | undefined> {
  const socket = await connectWhenFree(address, limit);
  if (!socket) return undefined;
  const env = { MCPDEV_PROXY_TIMEOUT: host.env.MCPDEV_PROXY_TIMEOUT };
  const command: RemoteCommand = { argv, cwd: host.cwd, env, protocol: PROTOCOL, version: VERSION };
  sendFrame(socket, FRAME.command, JSON.stringify(command));
  const leave = () => socket.destroy();
  host.signal.addEventListener("abort", leave);
  let timer: NodeJS.Timeout | undefined;
  return new Promise<number>((resolve, reject) => {
    let heardAt: number | undefined;
    let isReading = false;
    const expire = () => isReading || reject(new NoAnswer(limit, Date.now() - (heardAt ?? 0) < REPORT_MS));
    timer = setTimeout(expire, Math.min(limit.ms + REPORT_MS, LONGEST_TIMER_MS));
    socket.on("close", () => reject(new Failure("The session ended before it answered.")));

    // The time that the user's own input takes is not the session's.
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
      if (!heardAt && type !== FRAME.alive && !isListOrStop(argv))
        host.stderr.write(`${versionMismatch(UNVERSIONED, VERSION)}\n`);
      heardAt = Date.now();
      if (type === FRAME.stdout) host.stdout.write(payload);
      else if (type === FRAME.stderr) host.stderr.write(payload);
      else if (type === FRAME.exit) resolve(Number(payload));
      else if (type === FRAME.readInput) void sendInput(socket, payload.toString());
      if (!limit.isGiven || type === FRAME.stdout) timer?.refresh();
    });
  }).finally(() => {
    clearTimeout(timer);
    host.signal.removeEventListener("abort", leave);
    leave();
  });
}
