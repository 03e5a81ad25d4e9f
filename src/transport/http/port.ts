/** The port of a server that we start. Whatever else listens there is a stranger, and is never spoken to. */
import { once } from "node:events";
import { closeSync, openSync, readlinkSync, readSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { attempt } from "../../base/attempt.ts";
import { errnoOf, Failure } from "../../base/failure.ts";
import { entriesOf } from "../../base/folders.ts";
import type { Child } from "../../child/child.ts";
import { allProcesses, groupOf, markedProcesses } from "../../child/tree.ts";

/** These listen on behalf of a container, a virtual machine or a remote server. */
const FORWARDS_PORTS = /\b(docker|podman|nerdctl|kubectl|ssh|gradlew?)\b/;
const LISTENING = /^ *\d+: \w+:(\w+) \w+:\w+ 0A(?: +\S+){5} +(\d+)/;
const NOT_LISTENING = /: \w+:\w+ \w+:\w+ 0[^A] /;
const SHORTEST_ROW_BYTES = 150;

export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === "https:" ? 443 : 80));

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Connects, and leaves without a word. */
export function accepts(url: URL): Promise<boolean> {
  const address = { host: url.hostname.replace(/^\[|\]$/g, ""), port: portOf(url), autoSelectFamily: true };
  return new Promise((resolve, reject) => {
    const socket = connect(address, () => {
      socket.destroy();
      resolve(true);
    });
    socket.on("error", (error) =>
      errnoOf(error) === "ENOTFOUND" ? reject(new Failure(`Unknown host ${url.hostname}.`)) : resolve(false),
    );
  });
}

export const heldByAnother = (url: URL, pid?: number): Failure =>
  new Failure(`Port ${portOf(url)} is held by another process${pid ? ` (PID ${pid})` : ""}, not by this server.`, {
    remedy: "Stop that process, or write {port} for the port in the URL and the command, to be given a free one.",
  });

/** The sockets that listen on `port`. They come first in Linux's tables, whose rest takes milliseconds to list. */
function* listeningSockets(port: number): Generator<string> {
  // The kernel lists only as much as is asked for.
  const part = Buffer.allocUnsafe(SHORTEST_ROW_BYTES);
  for (const path of ["/proc/net/tcp", "/proc/net/tcp6"]) {
    const descriptor = attempt(() => openSync(path, "r"));
    if (descriptor === undefined) continue;
    try {
      for (let text = "", size = 1; size > 0; ) {
        size = readSync(descriptor, part);
        const rows = (text + part.toString("latin1", 0, size)).split("\n");
        text = rows.pop() as string;
        for (const [, hex = "", inode] of rows.map((row) => LISTENING.exec(row) ?? []))
          if (Number.parseInt(hex, 16) === port) yield `socket:[${inode}]`;
        if (rows.some((row) => NOT_LISTENING.test(row))) break;
      }
    } finally {
      closeSync(descriptor);
    }
  }
}

const filesOf = (pid: number) =>
  entriesOf(`/proc/${pid}/fd`).map(({ name }) => attempt(() => readlinkSync(`/proc/${pid}/fd/${name}`)));

/** Whether `child` is what listens at `url`, as far as the system tells. Throws if it is known not to be. */
export function isListening(child: Child, url: URL): boolean {
  const sockets: unknown[] = [];
  const holds = (pid: number) => filesOf(pid).some((file) => sockets.includes(file));
  for (const socket of listeningSockets(portOf(url))) if (sockets.push(socket) && holds(child.pid)) return true;
  if (sockets.length === 0) return false;
  if (markedProcesses(child.mark).some(holds)) return true;
  if (FORWARDS_PORTS.test(child.native.spawnargs.join(" "))) return false;
  const stranger = allProcesses().find((pid) => holds(pid) && groupOf(pid) !== child.pid);
  if (stranger) throw heldByAnother(url, stranger);
  return false;
}
