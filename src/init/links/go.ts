import { dirname, join } from "node:path";
import { entriesOf } from "../../base/folders.ts";
import type { Command } from "../../child/command.ts";
import { foldersAt, nearestWith, textAt } from "../files.ts";
import { dependenciesFirst } from "./package.ts";

/** The words after each `verb` in a go.mod or go.work, whether it stands on one line or opens a block. */
function directives(file: string, verb: string): string[][] {
  let block: string | undefined;
  return textAt(file)
    .split("\n")
    .flatMap((line) => {
      const tokens = line.match(/"[^"]*"|`[^`]*`|\/\/.*|[()]|(?:(?!\/\/)[^\s()])+/g) ?? [];
      const words = tokens.filter((word) => !word.startsWith("//")).map((word) => word.replace(/^["`]|["`]$/g, ""));
      const [first, ...rest] = block ? [block, ...words] : words;
      if (rest[0] === "(") block = first;
      if (words.includes(")")) block = undefined;
      return first === verb && rest.length > 0 && !/^[()]$/.test(rest[0] ?? "") ? [rest] : [];
    });
}

/** A replacement with a version after it is another module, not a folder. */
const replacements = (file: string) =>
  foldersAt(
    dirname(file),
    directives(file, "replace").map((words) => words.at(-2) === "=>" && words.at(-1)),
  );

function workFile({ cwd, env }: Command): string | undefined {
  if (env.GOWORK) return env.GOWORK === "off" ? undefined : env.GOWORK;
  const dir = nearestWith(cwd, "go.work");
  return dir && join(dir, "go.work");
}

export function goLinks(project: Command): string[] {
  if (!entriesOf(project.cwd).some(({ name }) => /^go\.(mod|work)$|\.go$/.test(name))) return [];
  const work = workFile(project);
  const own = nearestWith(project.cwd, "go.mod");
  // A workspace's modules import each other without requiring each other, so all of them count.
  const mainModules = [
    ...(own ? [own] : []),
    ...(work ? foldersAt(dirname(work), directives(work, "use").flat()) : []),
  ];
  const modFile = (dir: string) => join(dir, "go.mod");
  // Go ignores `replace` in any other module.
  const modules = [...[...(work ? [work] : []), ...mainModules.map(modFile)].flatMap(replacements), ...mainModules];
  const dirOf = new Map(modules.map((dir) => [directives(modFile(dir), "module")[0]?.[0], dir]));
  return dependenciesFirst(modules, (dir) =>
    directives(modFile(dir), "require").flatMap(([name]) => dirOf.get(name) ?? []),
  );
}
