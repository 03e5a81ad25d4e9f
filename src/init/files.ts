/** Reads other tools' files. A value of the wrong type counts as absent, since reporting it is that tool's job. */

import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { parse, TomlError } from "smol-toml";
import { attempt } from "../base/attempt.ts";
import { entriesOf, foldersUpFrom } from "../base/folders.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { readTextFile } from "../config/read-text.ts";

/** Empty when the file is missing or unreadable. */
export const textAt = (path: string): string => (existsSync(path) && attempt(() => readTextFile(path))) || "";

/** The part of a TOML file that comes before its first mistake. */
export function tomlAt(path: string): JsonObject {
  for (let text = textAt(path); text; ) {
    try {
      return structuredClone(parse(text));
    } catch (error) {
      const lines = text.split(/\r?\n/);
      text = error instanceof TomlError ? lines.slice(0, Math.min(error.line, lines.length) - 1).join("\n") : "";
    }
  }
  return {};
}

/** The table under `keys`, empty when a manifest has something else there. */
export const table = (value: unknown, ...keys: string[]): JsonObject =>
  keys.reduce((inner, key) => asObject(inner[key]), asObject(value));

export const asString = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** The strings in the table under `keys`, by name. */
export const namedStrings = (value: unknown, ...keys: string[]) =>
  Object.fromEntries(
    Object.entries(table(value, ...keys)).flatMap(([name, item]) => (typeof item === "string" ? [[name, item]] : [])),
  );

export const stringsIn = (value: unknown): string[] => asArray(value).filter((item) => typeof item === "string");

export const realFolder = (path: string): string | undefined =>
  attempt(() => (statSync(path, { throwIfNoEntry: false })?.isDirectory() ? realpathSync.native(path) : undefined));

/** The real paths of those of `paths` that are folders. */
export const foldersAt = (base: string, paths: unknown[]): string[] =>
  stringsIn(paths).flatMap((path) => realFolder(resolve(base, path)) ?? []);

/** `dir` and the folders above it, nearest first. */
export const nearestWith = (dir: string, name: string): string | undefined =>
  foldersUpFrom(dir).find((above) => existsSync(join(above, name)));

/** The folders that a glob matches. Only folders that could lead to a match are read. */
export function foldersMatching(base: string, glob: string): string[] {
  const step = (dir: string, part: string): string[] => {
    if (!picomatch.scan(part).isGlob) return [join(dir, part)];
    const matches = picomatch(part);
    const inner = entriesOf(dir).filter((entry) => !entry.isFile() && matches(entry.name));
    if (part !== "**") return inner.map(({ name }) => join(dir, name));
    return [dir, ...inner.flatMap((entry) => (entry.isDirectory() ? step(join(dir, entry.name), part) : []))];
  };
  const paths = glob.split("/").reduce((dirs, part) => dirs.flatMap((dir) => step(dir, part)), [base]);
  return foldersAt(base, paths);
}

/** The members of a Cargo or uv workspace, from its table in the manifest in `root`. */
export function membersOf(root: string, { members, exclude }: JsonObject): string[] {
  const matching = (globs: unknown) => stringsIn(globs).flatMap((glob) => foldersMatching(root, glob));
  const excluded = matching(exclude);
  return matching(members).filter((dir) => !excluded.includes(dir));
}

/** Memoizes `read` by path. */
export function cached<Result>(read: (path: string) => Result): (path: string) => Result {
  const results = new Map<string, Result>();
  return (path) => {
    if (!results.has(path)) results.set(path, read(path));
    return results.get(path) as Result;
  };
}
