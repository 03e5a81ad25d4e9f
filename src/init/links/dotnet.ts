import { dirname, resolve } from "node:path";
import type { Command } from "../../child/command.ts";
import { projectFiles } from "../detect/dotnet.ts";
import { Folder } from "../detect/folder.ts";
import { realFolder, textAt } from "./files.ts";
import { dependenciesFirst } from "./package.ts";

const REFERENCE = /<ProjectReference\b[^>]*?\sInclude\s*=\s*(["'])(.*?)\1/g;
const OWN_FOLDER = /^\$\((MSBuildThisFileDirectory|MSBuildProjectDirectory|ProjectDir)\)/;

function referencesOf(file: string): string[] {
  const project = textAt(file).replace(/<!--.*?-->/gs, "");
  return [...project.matchAll(REFERENCE)]
    .flatMap(([, , paths = ""]) => paths.split(";"))
    .map((path) => resolve(dirname(file), path.trim().replace(OWN_FOLDER, "./").replaceAll("\\", "/")))
    .filter((path) => path.endsWith("proj"));
}

export function dotnetLinks({ program, cwd, env }: Command): string[] {
  const folder = new Folder(cwd, env);
  // Looking through the folders below is too slow to do for every kind of project.
  if (!/\bdotnet\b/.test(program) && folder.files(/\.(slnx?|(cs|fs|vb)proj)$/).length === 0) return [];
  const referenced = projectFiles(folder).flatMap((file) => referencesOf(resolve(cwd, file)));
  return dependenciesFirst(referenced, referencesOf).flatMap((file) => realFolder(dirname(file)) ?? []);
}
