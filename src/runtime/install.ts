import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { privateFolder, writePrivateFile } from "../base/private-folder.ts";
import { SOURCES } from "./sources.ts";

const FOLDER_NAME = `hook-${createHash("sha1").update(JSON.stringify(SOURCES)).digest("hex").slice(0, 16)}`;
/** Matches the end of the Node entry's path, in any version of the hooks. */
export const NODE_ENTRY = /hook-[0-9a-f]{16}[\\/]+preload\.cjs/;
const NODE_FLAG = new RegExp(`--require "[^"]*${NODE_ENTRY.source}" ?`, "g");

/** Another program cannot read files out of our bundle or executable, so they are written out, under their content's name. */
export function install(): string {
  const folder = join(realpathSync(privateFolder()), FOLDER_NAME);
  for (const [name, source] of Object.entries(SOURCES))
    if (!existsSync(join(folder, name))) writePrivateFile(join(folder, name), source);
  return folder;
}

const nodeEntry = (): string => join(install(), "preload.cjs");

export const withoutNodeHook = (options = ""): string => options.replace(NODE_FLAG, "");

export function nodeOptionsWithHook(options: string | undefined): string {
  const flag = `--require "${nodeEntry().replace(/["\\]/g, "\\$&")}"`;
  return [flag, withoutNodeHook(options)].filter(Boolean).join(" ");
}

export function pythonPathWithHook(path: string | undefined): string {
  const folder = install();
  return path?.split(delimiter)[0] === folder ? path : [folder, path].filter(Boolean).join(delimiter);
}
