import { writingTo } from "../base/streams.ts";
import { sessionAddresses } from "./address.ts";
import { type Limit, runInSession, SessionTimeout } from "./client.ts";

/** One session in `session list`. Protocol 1 sends neither `version` nor `openCommands`. */
export interface Status {
  name: string;
  state: string;
  owner: "background" | "client";
  pid: number;
  uptimeMs: number;
  dir: string;
  command: string;
  version?: string;
  openCommands?: number;
}

/** Runs `session …words` in a session, and returns its output. */
export async function askSession(address: string, words: string[], signal: AbortSignal, limit: Limit): Promise<string> {
  const chunks: Buffer[] = [];
  const host = {
    stdout: writingTo((chunk) => chunks.push(chunk)),
    stderr: writingTo(() => {}),
    cwd: "/",
    env: {},
    signal,
    readInput: async () => "",
  };
  await runInSession(address, ["session", ...words], host, limit);
  return Buffer.concat(chunks).toString();
}

/** Undefined when no session is there. */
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
    silent: asked.filter((each) => each.status === "rejected" && each.reason instanceof SessionTimeout).length,
  };
}
