import { lstatSync, mkdirSync } from "node:fs";
import { Failure } from "./failure.ts";

/**
 * Not `TMPDIR`: editors and terminals may have different values for it, and macOS's is too long for the 104 bytes of a
 * socket's path.
 */
export const privateFolderFor = (platform: NodeJS.Platform, user: string): string =>
  platform === "win32" ? `${user}\\.reloaderoo\\` : `/tmp/reloaderoo-${user}/`;

/** The user id, or on Windows the home folder. */
export const currentUser = (): string => String(process.getuid?.() ?? process.env.USERPROFILE);

/** Creates or checks a folder that only this user can enter. The path ends with a separator. */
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
