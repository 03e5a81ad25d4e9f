import type { Language } from "../../config/languages.ts";
import type { Folder } from "./folder.ts";

export type Transport = "stdio" | "http";

export interface HttpAddress {
  url: string;
  /** What each part of it rests on, so that a wrong guess shows. */
  basis: string;
}

export interface Detected {
  /** The package's own name, for the client's entry. */
  name?: string | undefined;
  language: Language;
  build: string[] | undefined;
  run: string[];
  /** Where the server runs, if not in the project's folder. */
  cwd?: string | undefined;
  /** The variables that the project's own script sets. */
  env?: Record<string, string>;
  /** Where it serves, if not on stdio. */
  http?: HttpAddress;
  /** The source file or folder where the program starts, if it is known. */
  main?: string | undefined;
  /** The files that decide the transport, if not all of the project's source. */
  entryFiles?: string[] | undefined;
  /** Inputs of the build that are watched even if git ignores them. */
  watch: string[];
  ignore: string[];
  /** One line saying what was found. */
  summary: string;
}

/** What an ecosystem finds. A build and lists that it leaves out are empty. */
export type Found = Partial<Detected> & Pick<Detected, "language" | "run" | "summary">;

export interface Ecosystem {
  languages: Language[];
  /** Whether the folder has this ecosystem's project file. */
  hasManifest(folder: Folder): boolean;
  /** Whether it has a script that can run without one. */
  hasScript?(folder: Folder): boolean;
  detect(folder: Folder): Found;
}

/** The folder for build output, where the toolchain has none of its own. */
export const OUTPUT_FOLDER = ".reloaderoo";

export const WINDOWS = process.platform === "win32";

export const unscoped = (name: string | undefined): string | undefined => name?.split("/").at(-1) || undefined;

/** A package's name without its scope, unless only the scope tells it from other servers, as in `@acme/mcp`. */
export const shortName = (name: string | undefined): string | undefined =>
  unscoped(name?.replace(/@?([^/]+)\/(mcp|server|mcp-server)$/, "$1-$2"));

/** Why a folder has no program to run. Another ecosystem may still find one. */
export class NotRunnable extends Error {
  constructor(
    problem: string,
    readonly fix: string,
  ) {
    super(problem);
  }
}

/** The words by which projects name an HTTP transport, with the older SSE last. */
export const HTTP_WORDS = [
  ...["streamable-http", "streamable_http", "streamableHttp", "streamable"],
  ...["http-stream", "http-streamable", "httpStream", "httpStreamable", "http", "sse"],
];
export const HTTP_WORD = `(${HTTP_WORDS.join("|")})`;

/** The first group of each match of the global `pattern`. */
export const captures = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap(([, ...groups]) => groups.find(Boolean) ?? []);

/** Picks the server among a project's programs: the only one, or else the only one whose name suggests it. */
export function pickProgram(folder: Folder, names: string[], projectName?: string): string | undefined {
  if (names.length <= 1) return names[0];
  const isForHttp = (name: string) => /(^|[^a-z])(http|sse)([^a-z]|$)/i.test(name);
  const suitable = names.filter((name) => isForHttp(name) === (folder.transport === "http"));
  if (suitable.length > 0 && suitable.length < names.length) return pickProgram(folder, suitable, projectName);
  if (projectName && /mcp/i.test(projectName) && names.includes(projectName)) return projectName;
  for (const pattern of [
    folder.transport === "http" ? /http/i : /stdio/i,
    /mcp.*server|server.*mcp/i,
    /mcp/i,
    /server/i,
  ]) {
    const fitting = names.filter((name) => pattern.test(name));
    if (fitting.length === 1) return fitting[0];
  }
  if (projectName && names.includes(projectName)) return projectName;
  throw new NotRunnable(`it has several programs (${names.join(", ")})`, 'Put "mcp" in the name of the server');
}
