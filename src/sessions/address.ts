import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { realPathOf } from "../base/folders.ts";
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

export const sessionAddress = (projectDir: string, name: string): string =>
  addressIn(ourNamespace(), realPathOf(projectDir), name);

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
