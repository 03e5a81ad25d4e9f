import { Failure } from "../../base/failure.ts";
import type { Language } from "../../config/languages.ts";
import type { Folder } from "./folder.ts";

export interface Detected {
  /** The package's own name, for the client's entry. */
  name: string | undefined;
  language: Language;
  build: string[] | undefined;
  run: string[];
  /** Where the server runs, if not in the project's folder. */
  cwd?: string | undefined;
  /** The variables that the project's own script sets. */
  env?: Record<string, string>;
  /** The files that decide the transport, if not all of the project's source. */
  entryFiles?: string[] | undefined;
  /** Inputs of the build that are watched even if git ignores them. */
  watch: string[];
  ignore: string[];
  /** One line saying what was found. */
  summary: string;
}

export interface Ecosystem {
  languages: Language[];
  /** Whether the folder has this ecosystem's project file. */
  hasManifest(folder: Folder): boolean;
  /** Whether it has a script that can run without one. */
  hasScript?(folder: Folder): boolean;
  detect(folder: Folder, language?: Language): Detected;
}

/** The folder for build output, where the toolchain has none of its own. */
export const OUTPUT_FOLDER = ".reloaderoo";

export const WINDOWS = process.platform === "win32";

export const unscoped = (name: string | undefined): string | undefined => name?.split("/").at(-1) || undefined;

/** A package's name without its scope, unless only the scope tells it from other servers, as in `@acme/mcp`. */
export const shortName = (name: string | undefined): string | undefined =>
  unscoped(name?.replace(/@?([^/]+)\/(mcp|server|mcp-server)$/, "$1-$2"));

export class NotRunnable extends Failure {
  constructor(folder: Folder, problem: string, fix: string) {
    super(`Cannot tell how to run the server in ${folder.dir}: ${problem}.`, {
      remedy: `${fix}, or name the command in reloaderoo.toml:\n\n  [run]\n  command = "program"\n  args = ["argument"]`,
    });
  }
}

/** Picks the server among a project's programs: the only one, or else the only one whose name suggests it. */
export function pickProgram(folder: Folder, names: string[], projectName?: string): string | undefined {
  if (names.length <= 1) return names[0];
  const others = names.filter((name) => !/(^|[^a-z])(http|sse)([^a-z]|$)/i.test(name));
  if (others.length > 0 && others.length < names.length) return pickProgram(folder, others, projectName);
  const nameTests = [/stdio/i, /mcp.*server|server.*mcp/i, /mcp/i, /server/i].map(
    (pattern) => (name: string) => pattern.test(name),
  );
  for (const fits of [(name: string) => name === projectName && /mcp/i.test(name), ...nameTests]) {
    const fitting = names.filter(fits);
    if (fitting.length === 1) return fitting[0];
  }
  if (projectName && names.includes(projectName)) return projectName;
  throw new NotRunnable(folder, `it has several programs (${names.join(", ")})`, 'Put "mcp" in the name of the server');
}
