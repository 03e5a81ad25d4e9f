import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { Failure } from "../base/failure.ts";

/** Two 32-bit FNV-1a hashes. `node:crypto` would cost a session call a good part of its time. */
function hash(text: string): string {
  let [forward, backward] = [0x811c9dc5, 0x811c9dc5];
  for (let index = 0; index < text.length; index++) {
    forward = Math.imul(forward ^ text.charCodeAt(index), 0x01000193);
    backward = Math.imul(backward ^ text.charCodeAt(text.length - 1 - index), 0x01000193);
  }
  return [forward, backward].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}

export interface Place {
  /** The folder, or the pipe namespace, with its last separator. */
  folder: string;
  /** What the names of all of this user's sessions start with. */
  prefix: string;
}

/**
 * Not the temporary folder that the environment names: editors start servers with other variables than a terminal has,
 * and macOS's would not leave room for a name within the 104 bytes of a socket's path.
 */
export const placeFor = (platform: NodeJS.Platform, user: string): Place =>
  platform === "win32"
    ? { folder: "\\\\.\\pipe\\", prefix: `reloaderoo-${hash(user)}-` }
    : { folder: `/tmp/reloaderoo-${user}/`, prefix: "session-" };

export const addressIn = ({ folder, prefix }: Place, projectDir: string, name: string): string =>
  `${folder}${prefix}${hash(projectDir)}-${name}`;

function ourPlace(): Place {
  const uid = process.getuid?.();
  const place = placeFor(process.platform, String(uid ?? process.env.USERPROFILE));
  if (uid === undefined) return place;
  const folder = place.folder.slice(0, -1);
  let stats = lstatSync(folder, { throwIfNoEntry: false });
  if (!stats) {
    mkdirSync(folder, { mode: 0o700, recursive: true });
    stats = lstatSync(folder);
  }
  if (stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0) return place;
  throw new Failure(`${folder} must be a folder that only you can use (mode 700). Remove it and try again.`);
}

export const sessionAddress = (projectDir: string, name: string): string =>
  addressIn(ourPlace(), realpathSync.native(projectDir), name);

/** Node cannot list named pipes, so on Windows each has an empty file of the same name in this folder. */
const pipeIndex = () => `${process.env.USERPROFILE}\\.reloaderoo\\sessions\\`;

/** Makes a session that listens at `address` show in lists. Returns a function that takes it off them. */
export function publish(address: string): () => void {
  if (process.platform !== "win32") return () => {};
  const entry = pipeIndex() + address.slice(ourPlace().folder.length);
  mkdirSync(pipeIndex(), { recursive: true });
  writeFileSync(entry, "");
  return () => rmSync(entry, { force: true });
}

/** The addresses of one project's sessions, or of all. Some may be stale. */
export function sessionAddresses(projectDir: string | undefined): string[] {
  const { folder, prefix } = ourPlace();
  const start = projectDir ? sessionAddress(projectDir, "") : folder + prefix;
  const index = process.platform === "win32" ? pipeIndex() : folder;
  return (existsSync(index) ? readdirSync(index) : [])
    .map((name) => folder + name)
    .filter((address) => address.startsWith(start));
}
