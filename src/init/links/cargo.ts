import { existsSync } from "node:fs";
import { join } from "node:path";
import { foldersUpFrom } from "../../base/folders.ts";
import type { Command } from "../../child/command.ts";
import { cached, foldersAt, membersOf, table, tomlAt } from "../files.ts";
import { dependenciesFirst } from "./package.ts";

/** Development dependencies are left out, because only tests and examples are built with them. */
const KEYS = ["dependencies", "build-dependencies"];

function patches(dir: string, manifest: unknown): string[] {
  const tables = [...Object.values(table(manifest, "patch")), table(manifest, "replace")];
  const paths = tables.flatMap((crates) => Object.values(table(crates))).map((crate) => table(crate).path);
  return foldersAt(dir, paths);
}

export function cargoLinks({ cwd }: Command): string[] {
  if (!existsSync(join(cwd, "Cargo.toml"))) return [];
  const manifestOf = cached((dir) => tomlAt(join(dir, "Cargo.toml")));
  const rootOf = (dir: string) =>
    foldersAt(dir, [table(manifestOf(dir), "package").workspace])[0] ??
    foldersUpFrom(dir).find((above) => manifestOf(above).workspace) ??
    dir;
  const dependenciesOf = (dir: string) =>
    [manifestOf(dir), ...Object.values(table(manifestOf(dir), "target"))]
      .flatMap((section) => KEYS.flatMap((key) => Object.entries(table(section, key))))
      .flatMap(([name, crate]) => {
        if (!table(crate).workspace) return foldersAt(dir, [table(crate).path]);
        const root = rootOf(dir);
        return foldersAt(root, [table(manifestOf(root), "workspace", "dependencies", name).path]);
      });

  const patched = [
    ...patches(rootOf(cwd), manifestOf(rootOf(cwd))),
    ...foldersUpFrom(cwd).flatMap((dir) => patches(dir, tomlAt(join(dir, ".cargo/config.toml")))),
  ];
  // At the root of a workspace, any member may be the server.
  const own = [cwd, ...membersOf(cwd, table(manifestOf(cwd), "workspace"))];
  return dependenciesFirst([...patched, ...own.flatMap(dependenciesOf)], dependenciesOf);
}
