import { join } from "node:path";
import { foldersUpFrom } from "../../base/folders.ts";
import type { Command } from "../../child/command.ts";
import { cached, foldersAt, membersOf, stringsIn, table, tomlAt } from "../files.ts";
import { dependenciesFirst } from "./package.ts";
import { editableInstalls, environmentOf } from "./python-environment.ts";

const normalised = (name: unknown) =>
  String(name)
    .toLowerCase()
    .replace(/[-_.]+/g, "-");

function requiredNames(manifest: unknown): string[] {
  const lists = [
    table(manifest, "project").dependencies,
    table(manifest, "tool", "uv")["dev-dependencies"],
    ...Object.values(table(manifest, "project", "optional-dependencies")),
    ...Object.values(table(manifest, "dependency-groups")),
  ];
  return lists.flatMap(stringsIn).map((requirement) => normalised(/[\w.-]+/.exec(requirement)?.[0]));
}

/** A source may be a list of alternatives, one for each platform. */
const alternatives = (source: unknown) => [source].flat().map((item) => table(item));

function poetryPaths(dir: string, manifest: unknown): string[] {
  const poetry = table(manifest, "tool", "poetry");
  const sources = [poetry, ...Object.values(table(poetry, "group"))]
    .flatMap((group) => Object.values(table(group, "dependencies")))
    .flatMap(alternatives);
  return sources.flatMap(({ path }) => foldersAt(dir, [path]));
}

export function pythonLinks(project: Command): string[] {
  const manifestOf = cached((dir) => tomlAt(join(dir, "pyproject.toml")));
  const uvOf = (dir: string) => table(manifestOf(dir), "tool", "uv");
  const rootOf = (dir: string) => foldersUpFrom(dir).find((above) => uvOf(above).workspace);
  const members = cached((root) => [root, ...membersOf(root, table(uvOf(root), "workspace"))]);

  function uvPaths(dir: string, name: string): string[] {
    const root = rootOf(dir) ?? dir;
    // A member inherits the sources of its workspace's root.
    for (const owner of [dir, root]) {
      const source = Object.entries(table(uvOf(owner), "sources")).find(([key]) => normalised(key) === name)?.[1];
      if (!source) continue;
      return alternatives(source).flatMap(({ path, workspace }) =>
        workspace
          ? members(root).filter((member) => normalised(table(manifestOf(member), "project").name) === name)
          : foldersAt(owner, [path]),
      );
    }
    return [];
  }
  const dependenciesOf = (dir: string) => [
    ...requiredNames(manifestOf(dir)).flatMap((name) => uvPaths(dir, name)),
    ...poetryPaths(dir, manifestOf(dir)),
  ];

  const environment = environmentOf(project, () => rootOf(project.cwd));
  const root = environment && rootOf(project.cwd);
  // A workspace's members share one environment, whether they use each other or not.
  const installed = (environment ? editableInstalls(environment) : []).filter(
    (dir) => !(root && members(root).includes(dir)),
  );
  return dependenciesFirst([project.cwd, ...installed], dependenciesOf);
}
