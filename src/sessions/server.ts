import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import { Readable, Writable } from "node:stream";
import { errnoOf, Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { withLock } from "../base/lock.ts";
import { whenAborted } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { publish } from "./address.ts";
import { tryConnect } from "./client.ts";
import { FRAME, onFrames, PROTOCOL, type RemoteCommand, sendFrame } from "./frames.ts";
import { isListOrStop, UNVERSIONED, versionMismatch } from "./versions.ts";

const HEARTBEAT_MS = 200;

async function listen(server: Server, address: string): Promise<boolean> {
  try {
    await once(server.listen(address), "listening");
    return true;
  } catch (error) {
    if (errnoOf(error) === "EADDRINUSE") return false;
    throw error;
  }
}

/** A named pipe is removed when its process ends, but a socket's file may be left behind. */
function claim(server: Server, address: string): Promise<boolean> {
  if (process.platform === "win32") return listen(server, address);
  // Without the lock, two processes could each find a socket stale, and one remove the other's new one.
  return withLock(join(dirname(address), `lock-${basename(address)}`), async () => {
    const holder = await tryConnect(address);
    if (holder !== "busy") holder?.destroy();
    if (holder) return false;
    rmSync(address, { force: true });
    if (!(await listen(server, address))) return false;
    chmodSync(address, 0o600);
    return true;
  });
}

type Run = (argv: string[], host: Host) => Promise<number>;

function receive(socket: Socket, run: Run): void {
  const disconnected = new AbortController();
  socket.on("error", () => {}).on("close", () => disconnected.abort());
  const output = (type: number) =>
    new Writable({ write: (chunk, _, done) => sendFrame(socket, type, chunk, () => done()) });
  let reading: { resolve(text: string): void; reject(error: Failure): void } | undefined;
  const readInput = (path: string) =>
    new Promise<string>((resolve, reject) => {
      reading = { resolve, reject };
      disconnected.signal.addEventListener("abort", reject);
      sendFrame(socket, FRAME.readInput, path);
    });

  /** Returns whether the terminal is still connected. If it timed out while we were suspended, nothing may run. */
  async function startHeartbeat(): Promise<boolean> {
    if (await new Promise((sent) => sendFrame(socket, FRAME.alive, "", sent))) return false;
    const timer = setInterval(() => socket.writable && sendFrame(socket, FRAME.alive, ""), HEARTBEAT_MS);
    whenAborted(disconnected.signal).then(() => clearInterval(timer));
    return true;
  }

  async function execute({ argv, cwd, env, protocol = 1, version = UNVERSIONED }: RemoteCommand): Promise<void> {
    if (protocol > 1 && !(await startHeartbeat())) return;
    const [stdout, stderr] = [output(FRAME.stdout), output(FRAME.stderr)];
    const isRefused = protocol > PROTOCOL && !isListOrStop(argv);
    if (isRefused || (version !== VERSION && !isListOrStop(argv)))
      stderr.write(`${versionMismatch(VERSION, version)}\n`);
    const host = { stdin: Readable.from([]), stdout, stderr, cwd, env, signal: disconnected.signal, readInput };
    const code = isRefused ? 1 : await run(argv, host);
    await Promise.all([stdout, stderr].map((stream) => new Promise((done) => stream.end(done))));
    sendFrame(socket, FRAME.exit, String(code));
    socket.end();
  }

  onFrames(socket, (type, payload) => {
    if (type === FRAME.input) reading?.resolve(payload.toString());
    else if (type === FRAME.inputError) reading?.reject(new Failure(payload.toString()));
    else if (type === FRAME.command)
      (async () => execute(JSON.parse(payload.toString())))().catch(() => socket.destroy());
  });
}

export interface SessionServer {
  /** Frees the name at once, and resolves when the commands under way are over. */
  close(): Promise<void>;
}

/** Lets terminals of this user run commands here. Undefined when another process has the name. */
export async function listenForTerminals(address: string, run: Run): Promise<SessionServer | undefined> {
  const waiting = new Set<Socket>();
  const server = createServer((socket) => {
    waiting.add(socket);
    for (const event of ["data", "close"]) socket.once(event, () => waiting.delete(socket));
    receive(socket, run);
  });
  if (!(await claim(server, address))) return undefined;
  const unpublish = publish(address);
  return {
    close() {
      unpublish();
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      for (const socket of waiting) socket.destroy();
      return closed;
    },
  };
}

/** Resolves when the process that has the name releases it or dies. Either closes an idle connection. */
export async function whenFree(address: string): Promise<void> {
  const socket = await tryConnect(address);
  if (socket && socket !== "busy") await new Promise((resolve) => socket.resume().unref().on("close", resolve));
}
