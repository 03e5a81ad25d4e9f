import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "./attempt.ts";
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

/** Names this process. Its id alone would not: a later process gets it too, and finds what this one left. */
export const RUN_ID = `${process.pid}_${Date.now().toString(36).toUpperCase()}`;
export const SCRATCH_FOLDER = `${privateFolderFor(process.platform, currentUser())}scratch-${RUN_ID}`;

const removeScratch = () => attempt(() => rmSync(SCRATCH_FOLDER, { recursive: true, force: true }));

/** A path for a file that ends with this process. The folder is made each time, as a cleaner may have removed it. */
export function scratchPath(name: string): string {
  privateFolder();
  if (mkdirSync(SCRATCH_FOLDER, { recursive: true })) process.off("exit", removeScratch).on("exit", removeScratch);
  return join(SCRATCH_FOLDER, name);
}

/** Writes a file that only the user can read. By a rename, so that no other process finds half of it. */
export function writePrivateFile(path: string, content: string | Buffer): void {
  const draft = `${path}.${RUN_ID}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export const PIPES = "\\\\.\\pipe\\";
