import { lstatSync, readdirSync, readlinkSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { errnoOf } from "../base/failure.ts";
import { shortHash } from "../base/hash.ts";
import { currentUser, PIPES, privateFolder, privateFolderFor } from "../base/private-folder.ts";

export interface Namespace {
  /** The folder, or the pipe namespace, with its last separator. */
  folder: string;
  /** What the names of all of this user's sessions start with. */
  prefix: string;
}

export const namespaceFor = (platform: NodeJS.Platform, user: string): Namespace =>
  platform === "win32"
    ? { folder: PIPES, prefix: `reloaderoo-${shortHash(user)}-` }
    : { folder: privateFolderFor(platform, user), prefix: "session-" };

export const addressIn = ({ folder, prefix }: Namespace, projectDir: string, name: string): string =>
  `${folder}${prefix}${shortHash(projectDir)}-${name}`;

function ourNamespace(): Namespace {
  privateFolder();
  return namespaceFor(process.platform, currentUser());
}

/** The real path of a folder, even a deleted one, since a session may outlive its folder. */
function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (errnoOf(error) !== "ENOENT" || dirname(path) === path) throw error;
    const parent = realPath(dirname(path));
    const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? realPath(resolve(parent, readlinkSync(path))) : join(parent, basename(path));
  }
}

export const sessionAddress = (projectDir: string, name: string): string =>
  addressIn(ourNamespace(), realPath(projectDir), name);

/**
 * Makes a session listable, and returns a function that undoes that. Node cannot list named pipes, so each has an empty
 * file where a socket would be.
 */
export function publish(address: string): () => void {
  if (!address.startsWith(PIPES)) return () => {};
  const entry = privateFolder() + address.slice(PIPES.length);
  writeFileSync(entry, "");
  return () => rmSync(entry, { force: true });
}

/** The addresses of one project's sessions, or of all. Some may be stale. */
export function sessionAddresses(projectDir: string | undefined): string[] {
  const { folder, prefix } = ourNamespace();
  const start = projectDir ? sessionAddress(projectDir, "") : folder + prefix;
  return readdirSync(privateFolder())
    .map((name) => folder + name)
    .filter((address) => address.startsWith(start));
}
