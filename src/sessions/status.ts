import { Readable, Writable } from "node:stream";
import type { Host } from "../base/host.ts";
import { VERSION } from "../base/version.ts";
import { commandLine } from "../child/command.ts";
import { sessionAddresses } from "./address.ts";
import { type Limit, NoAnswer, runInSession } from "./client.ts";
import type { Session } from "./session.ts";

export const statusOf = ({ name, dir, inBackground, startedAt, proxy, plan, openCommands }: Session) => ({
  name,
  state: proxy.supervisor.phase,
  owner: inBackground ? "background" : "client",
  pid: process.pid,
  uptimeMs: Date.now() - startedAt,
  dir,
  command: commandLine(plan.server),
  version: VERSION,
  openCommands,
});

export type Status = ReturnType<typeof statusOf>;

/** Has a session run `session …words`, and gives its output in place of showing it. */
export async function askSession(address: string, words: string[], signal: AbortSignal, limit: Limit): Promise<string> {
  let output = "";
  const host: Host = {
    stdin: Readable.from([]),
    stdout: new Writable({
      write(chunk, _, done) {
        output += chunk;
        done();
      },
    }),
    stderr: new Writable({ write: (_, __, done) => done() }),
    cwd: "/",
    env: {},
    signal,
    readInput: async () => "",
  };
  await runInSession(address, ["session", ...words], host, limit);
  return output;
}

/** Undefined when no session is there. One of protocol 1 gives neither `version` nor `openCommands`. */
export async function statusAt(address: string, signal: AbortSignal, limit: Limit): Promise<Status | undefined> {
  const output = await askSession(address, ["list"], signal, limit);
  return output ? JSON.parse(output) : undefined;
}

/** The sessions of these folders, or of every project, and how many more did not answer. */
export async function listSessions(folders: string[] | undefined, signal: AbortSignal, limit: Limit) {
  const addresses = folders?.flatMap(sessionAddresses) ?? sessionAddresses(undefined);
  const asked = await Promise.allSettled(addresses.map((address) => statusAt(address, signal, limit)));
  const sessions = asked.flatMap((each) => (each.status === "fulfilled" && each.value) || []);
  sessions.sort((a, b) => a.dir.localeCompare(b.dir) || a.name.localeCompare(b.name));
  return {
    sessions,
    silent: asked.filter((each) => each.status === "rejected" && each.reason instanceof NoAnswer).length,
  };
}
