import { existsSync, readlinkSync } from "node:fs";
import { join, sep } from "node:path";
import { parse } from "jsonc-parser";
import { attempt } from "../../base/attempt.ts";
import { entriesOf, foldersUpFrom, isWithin } from "../../base/folders.ts";
import { asObject } from "../../base/record.ts";
import type { Command } from "../../child/command.ts";
import type { LinkedPackage } from "../../config/plan.ts";
import { cached, foldersAt, nearestWith, realFolder, table, textAt } from "../files.ts";
import { buildOf } from "./javascript-build.ts";
import { dependenciesFirst } from "./package.ts";

const RUNTIME_KEYS = ["dependencies", "optionalDependencies", "peerDependencies"];

/** pnpm links every package to its store. Reading the link is much quicker than following it. */
const STORE = /(^|[\\/])\.(pnpm|bun|store|deno)[\\/]/;

/** Every package manager keeps downloaded packages under a node_modules, so a link that ends there is not the user's. */
function linkTarget(link: string): string[] {
  const dir = STORE.test(attempt(() => readlinkSync(link)) ?? "") ? undefined : realFolder(link);
  return dir && !dir.split(sep).includes("node_modules") ? [dir] : [];
}

/** Each name in a node_modules, with the folder that it links to. An installed copy has none. */
const packagesIn = (modules: string, scope = ""): [name: string, target: string[]][] =>
  entriesOf(modules).flatMap((entry) => {
    const { name } = entry;
    if (name.startsWith(".")) return [];
    if (name.startsWith("@") && !scope) return packagesIn(join(modules, name), `${name}/`);
    return [[scope + name, entry.isSymbolicLink() ? linkTarget(join(modules, name)) : []]];
  });

const pathIn = (range: unknown) => /^(?:file:|link:|portal:|(?=\.\.?\/))(.+)/.exec(String(range))?.[1];

/** Plug'n'Play has no node_modules. Its lock file says which ranges lead to a workspace, and where that is. */
function yarnWorkspaces(root: string): Map<string, string> {
  const entries = textAt(join(root, "yarn.lock")).matchAll(/^ {2}resolution: "(.+?)@workspace:(.+)"/gm);
  return new Map([...entries].map(([, name = "", path = ""]) => [name, path]));
}

export function javascriptLinks({ cwd, env }: Command): LinkedPackage[] {
  if (!["package.json", "node_modules"].some((name) => existsSync(join(cwd, name)))) return [];
  // The parser gives as much as it can read of a broken file.
  const manifestOf = cached((dir) => asObject(parse(textAt(join(dir, "package.json")))));
  const packageAt = cached((dir) => buildOf(dir, manifestOf(dir), env));
  const plugAndPlayRoot = cached((dir) => nearestWith(dir, ".pnp.cjs"));
  const workspacesOf = cached(yarnWorkspaces);
  const isWorkspaceRoot = cached((dir) => manifestOf(dir).workspaces || existsSync(join(dir, "pnpm-workspace.yaml")));

  const modulesOf = cached((dir) => new Map(packagesIn(join(dir, "node_modules"))));
  const lookupPath = cached((dir) => foldersUpFrom(dir).map(modulesOf));

  const plugAndPlayLink = (dir: string, name: string) => {
    const root = plugAndPlayRoot(dir);
    if (!root) return [];
    return foldersAt(root, [pathIn(table(manifestOf(root), "resolutions")[name]) ?? workspacesOf(root).get(name)]);
  };
  const declared = (dir: string, keys: string[]) =>
    keys
      .flatMap((key) => Object.entries(table(manifestOf(dir), key)))
      .flatMap(([name, range]) => {
        const installed = lookupPath(dir)
          .find((modules) => modules.has(name))
          ?.get(name);
        if (installed?.length) return installed;
        return pathIn(range) ? foldersAt(dir, [pathIn(range)]) : (installed ?? plugAndPlayLink(dir, name));
      });
  /** What `npm link` added. A workspace's root also has a link to each member, whether it is used or not. */
  const undeclared = cached((dir) =>
    [...modulesOf(dir).values()].flat().filter((target) => !(isWorkspaceRoot(dir) && isWithin(dir, target))),
  );
  const needed = cached((dir) => declared(dir, RUNTIME_KEYS));
  const used = (dir: string) => [
    ...needed(dir),
    // A build may bundle these, or run them.
    ...(dir === cwd || packageAt(dir).build ? declared(dir, ["devDependencies"]) : []),
    ...undeclared(dir),
  ];

  // In a member of a workspace, `npm link` puts the link in the root's node_modules.
  const root = foldersUpFrom(cwd).find(isWorkspaceRoot);
  const found = dependenciesFirst([cwd], (dir) => [...used(dir), ...(dir === cwd && root ? undeclared(root) : [])]);
  // Development dependencies often form cycles, which must not be cut at a dependency that a build needs.
  return dependenciesFirst(found, (dir) => (dir === cwd ? [] : needed(dir)))
    .filter((dir) => dir !== cwd)
    .map(packageAt);
}
