import { dirname, resolve } from "node:path";
import type { Command } from "../../child/command.ts";
import { hasDotnetFile, projectFiles, referencesIn } from "../detect/dotnet.ts";
import { Folder } from "../detect/folder.ts";
import { realFolder, textAt } from "../files.ts";
import { dependenciesFirst } from "./package.ts";

const referencesOf = (file: string) => referencesIn(textAt(file)).map((path) => resolve(dirname(file), path));

export function dotnetLinks({ program, cwd, env }: Command): string[] {
  const folder = new Folder(cwd, env);
  // Looking through the folders below is too slow to do for every kind of project.
  if (!/\bdotnet\b/.test(program) && !hasDotnetFile(folder)) return [];
  const referenced = projectFiles(folder).flatMap((file) => referencesOf(resolve(cwd, file)));
  return dependenciesFirst(referenced, referencesOf).flatMap((file) => realFolder(dirname(file)) ?? []);
}
