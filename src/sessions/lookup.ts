import { existsSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { foldersUpFrom } from "../base/folders.ts";
import type { Host } from "../base/host.ts";
import { sessionAddress } from "./address.ts";
import { type Limit, runInSession } from "./client.ts";

const PROJECT_ROOT_FILES = [
  ".git",
  "reloaderoo.toml",
  "synf.toml",
  "package.json",
  "pyproject.toml",
  "go.mod",
  "Cargo.toml",
];

/** The current folder's path, even after it was deleted: Linux remembers it, and elsewhere the shell does. */
export function lastKnownCwd(host: Host): string {
  try {
    return host.cwd;
  } catch (error) {
    if (process.platform === "linux") return readlinkSync("/proc/self/cwd").replace(/ \(deleted\)$/, "");
    // One that exists may be another folder, inherited from a parent process.
    if (host.env.PWD && !existsSync(host.env.PWD)) return host.env.PWD;
    throw error;
  }
}

/**
 * `dir`, and the root of the project that it lies in: a session started there can be reached from beneath it.
 * Any deleted folder on the way may have been that root.
 */
export function foldersToTry(dir: string): string[] {
  const above = foldersUpFrom(dir);
  const root = above.find((folder) => PROJECT_ROOT_FILES.some((mark) => existsSync(join(folder, mark))));
  return above.filter((folder) => folder === dir || folder === root || !existsSync(folder));
}

/** Runs a command line in the first of the folders that has a session of this name. */
export async function runInFirstSession(
  folders: string[],
  name: string,
  argv: string[],
  host: Omit<Host, "stdin">,
  limit: Limit,
): Promise<number | undefined> {
  for (const folder of folders) {
    const code = await runInSession(sessionAddress(folder, name), argv, host, limit);
    if (code !== undefined) return code;
  }
  return undefined;
}
