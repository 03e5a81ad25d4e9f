import { lstatSync, mkdirSync } from "node:fs";
import { Failure } from "./failure.ts";

/**
 * Not the temporary folder that the environment names: editors start servers with other variables than a terminal has,
 * and macOS's would not leave room for a name within the 104 bytes of a socket's path.
 */
export const privateFolderFor = (platform: NodeJS.Platform, user: string): string =>
  platform === "win32" ? `${user}\\.reloaderoo\\` : `/tmp/reloaderoo-${user}/`;

/** What tells this user from others: an id, or on Windows the home folder. */
export const currentUser = (): string => String(process.getuid?.() ?? process.env.USERPROFILE);

/** A folder that only this user can enter, with its last separator. */
export function privateFolder(): string {
  const folder = privateFolderFor(process.platform, currentUser());
  const path = folder.slice(0, -1);
  let stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) {
    mkdirSync(path, { mode: 0o700, recursive: true });
    stats = lstatSync(path);
  }
  const uid = process.getuid?.();
  if (uid === undefined || (stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0)) return folder;
  throw new Failure(`${path} must be a folder that only you can use (mode 700). Remove it and try again.`);
}

export const PIPES = "\\\\.\\pipe\\";
