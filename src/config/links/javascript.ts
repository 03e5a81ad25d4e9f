import { existsSync, lstatSync } from "node:fs";
import { join, sep } from "node:path";
import { parse } from "jsonc-parser";
import { entriesOf } from "../../base/folders.ts";
import { asObject } from "../../base/record.ts";
import type { Command } from "../../child/command.ts";
import { ancestors, attempt, cached, foldersAt, isWithin, nearestWith, realFolder, table, textAt } from "./files.ts";
import { buildOf } from "./javascript-build.ts";
import { dependenciesFirst, type LinkedPackage } from "./package.ts";

const RUNTIME_KEYS = ["dependencies", "optionalDependencies", "peerDependencies"];

/** Every package manager keeps its store of downloaded packages under a node_modules, and links to those are not the user's. */
function linkTarget(link: string): string[] {
  const dir = realFolder(link);
  return dir && !dir.split(sep).includes("node_modules") ? [dir] : [];
}

const linksIn = (modules: string): string[] =>
  entriesOf(modules).flatMap((entry) => {
    if (entry.name.startsWith("@")) return linksIn(join(modules, entry.name));
    return entry.isSymbolicLink() && !entry.name.startsWith(".") ? linkTarget(join(modules, entry.name)) : [];
  });

/** Undefined when Node would not find the package from `dir`, and empty when it finds an installed copy. */
function installedLink(dir: string, name: string): string[] | undefined {
  for (const above of ancestors(dir)) {
    const path = join(above, "node_modules", name);
    const stats = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
    if (stats) return stats.isSymbolicLink() ? linkTarget(path) : [];
  }
  return undefined;
}

const pathIn = (range: unknown) => /^(?:file:|link:|portal:|(?=\.\.?\/))(.+)/.exec(String(range))?.[1];

/** Plug'n'Play has no node_modules. Its lock file says which ranges lead to a workspace, and where that is. */
function yarnWorkspaces(root: string): Map<string, string> {
  const entries = textAt(join(root, "yarn.lock")).matchAll(/^ {2}resolution: "(.+?)@workspace:(.+)"/gm);
  return new Map([...entries].map(([, name = "", path = ""]) => [name, path]));
}

export function javascriptLinks({ cwd, env }: Command): LinkedPackage[] {
  if (!["package.json", "node_modules"].some((name) => existsSync(join(cwd, name)))) return [];
  // This parser gives what it could read of a broken file.
  const manifestOf = cached((dir) => asObject(parse(textAt(join(dir, "package.json")))));
  const packageAt = cached((dir) => buildOf(dir, manifestOf(dir), env));
  const workspacesOf = cached(yarnWorkspaces);
  const isWorkspaceRoot = cached((dir) => manifestOf(dir).workspaces || existsSync(join(dir, "pnpm-workspace.yaml")));

  const plugAndPlayLink = (dir: string, name: string) => {
    const root = nearestWith(dir, ".pnp.cjs");
    if (!root) return [];
    return foldersAt(root, [pathIn(table(manifestOf(root), "resolutions")[name]) ?? workspacesOf(root).get(name)]);
  };
  const declared = (dir: string, keys: string[]) =>
    keys
      .flatMap((key) => Object.entries(table(manifestOf(dir), key)))
      .flatMap(([name, range]) => {
        const installed = installedLink(dir, name);
        if (installed?.length) return installed;
        return pathIn(range) ? foldersAt(dir, [pathIn(range)]) : (installed ?? plugAndPlayLink(dir, name));
      });
  /** What `npm link` added. A workspace's root also has a link to each member, whether it is used or not. */
  const undeclared = cached((dir) =>
    linksIn(join(dir, "node_modules")).filter((target) => !(isWorkspaceRoot(dir) && isWithin(dir, target))),
  );
  const needed = cached((dir) => declared(dir, RUNTIME_KEYS));
  const used = (dir: string) => [
    ...needed(dir),
    // A build may bundle these, or run them.
    ...(dir === cwd || packageAt(dir).build ? declared(dir, ["devDependencies"]) : []),
    ...undeclared(dir),
  ];

  // In a member of a workspace, `npm link` puts the link in the root's node_modules.
  const root = ancestors(cwd).find(isWorkspaceRoot);
  const found = dependenciesFirst([cwd], (dir) => [...used(dir), ...(dir === cwd && root ? undeclared(root) : [])]);
  // Development dependencies often form cycles, which must not be cut at a dependency that a build needs.
  return dependenciesFirst(found, (dir) => (dir === cwd ? [] : needed(dir)))
    .filter((dir) => dir !== cwd)
    .map(packageAt);
}
