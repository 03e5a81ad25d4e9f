import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { attempt } from "../base/attempt.ts";
import { MIB } from "../base/text.ts";

/** Larger files are compared by their size and time. */
const MAX_HASHED_BYTES = 4 * MIB;

/** The state of a file at one moment. */
export interface Fingerprint {
  /** Its size and modification time, in the hooks' format. */
  stamp: string;
  hash?: string | undefined;
  /** These three are missing when the fingerprint comes from a hook. */
  size?: number;
  inode?: number;
  ctimeMs?: number;
}

export const MISSING: Fingerprint = { stamp: "-" };
export const FOLDER: Fingerprint = { stamp: "d" };
/** Differs from every state. */
export const UNKNOWN: Fingerprint = { stamp: "?" };

export const exists = ({ stamp }: Fingerprint): boolean => stamp !== MISSING.stamp;

/** Parses a hook's `size:time` or `size:time:hash`. A folder is reported as `d`. */
export function parseFingerprint(text: string): Fingerprint {
  if (text === FOLDER.stamp) return FOLDER;
  const [size, time, hash] = text.split(":");
  return time === undefined ? MISSING : { stamp: `${size}:${time}`, hash };
}

/** A fingerprint without the hash. Pipes and devices count as missing, since reading one could block. */
export function stampOf(path: string): Fingerprint {
  const stats = attempt(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  if (!stats?.isFile()) return stats?.isDirectory() ? FOLDER : MISSING;
  const { size, mtimeNs, ino, ctimeMs } = stats;
  return { stamp: `${size}:${mtimeNs / 1_000_000n}`, size: Number(size), inode: Number(ino), ctimeMs: Number(ctimeMs) };
}

export function fingerprintOf(path: string): Fingerprint {
  const before = stampOf(path);
  if (before.size === undefined || before.size > MAX_HASHED_BYTES) return before;
  const hash = attempt(() => createHash("sha1").update(readFileSync(path)).digest("hex"));
  // A write during the reading would pair the old stamp with new content.
  return isUntouched(before, stampOf(path)) ? { ...before, hash } : before;
}

export const isUntouched = (a: Fingerprint, b: Fingerprint): boolean =>
  a.stamp === b.stamp && a.inode === b.inode && a.ctimeMs === b.ctimeMs;

export function sameContent(a: Fingerprint, b: Fingerprint): boolean {
  if (a.hash && b.hash) return a.hash === b.hash;
  if (a.size === 0 && b.size === 0) return true;
  return a.stamp === b.stamp && (a.inode === undefined || b.inode === undefined || a.inode === b.inode);
}
