import { resolve } from "node:path";
import { DISTINCTIVE_LENGTH, namesASecret } from "../base/secrets.ts";
import { type Command, commandOf, requireDirectory } from "../child/command.ts";
import type { LinkedPackage } from "./links/index.ts";
import { defaultsOf } from "./option.ts";
import { type ProxyValues, proxyOptions } from "./proxy-options.ts";

/** A server and its settings, as the command line or a config file describes them. */
export interface Project {
  dir: string;
  run: string[];
  /** Where the server runs, relative to `dir`. */
  cwd?: string | undefined;
  build?: string[] | undefined;
  /** Whether the builds of linked packages run before its own. */
  buildsLinks?: boolean;
  /** Whether all of its folder is watched, and not only named paths. */
  watchesAll?: boolean;
  env?: Record<string, string> | undefined;
  settings?: Partial<ProxyValues>;
  resubscribe?: boolean;
  hasProcesses?: boolean;
  /** The config files that it came from, or would come from. */
  configFiles?: string[];
  /** What the user should hear about it. */
  notes?: { level: "info" | "warning"; text: string }[];
}

/** Everything that one reload needs, with nothing left to look up. */
export interface Plan {
  project: Project;
  options: ProxyValues;
  server: Command;
  /** In the order in which they run. */
  builds: { command: Command; timeoutMs: number; linked?: boolean }[];
  links: LinkedPackage[];
  isWatching: boolean;
  envFiles: string[];
  secrets: string[];
}

/** Flags and variables go over the file's settings, except that lists add to them. */
function combine(fromFile: Partial<ProxyValues>, given: Partial<ProxyValues>): ProxyValues {
  const options = { ...defaultsOf(proxyOptions), ...fromFile, ...given };
  // Whoever shortens the wait for a server, and sets no other for the handshake, means this one too.
  if (fromFile.handshakeTimeout === undefined && given.handshakeTimeout === undefined)
    options.handshakeTimeout = Math.min(options.handshakeTimeout, options.restartTimeout);
  for (const key of ["watch", "ignore", "envFile", "warmSkip"] as const)
    options[key] = [...(fromFile[key] ?? []), ...(given[key] ?? [])];
  return options;
}

/** The longest that its builds may take. */
export const buildLimitMs = ({ builds }: Plan): number => builds.reduce((sum, { timeoutMs }) => sum + timeoutMs, 0);

export async function planFor(
  project: Project,
  given: Partial<ProxyValues>,
  inherited: NodeJS.ProcessEnv,
): Promise<Plan> {
  const dir = requireDirectory(project.dir);
  const options = combine(project.settings ?? {}, given);
  const envFiles = options.envFile.map((path) => resolve(dir, path));
  const fromFiles = envFiles.length > 0 ? (await import("./env-files.ts")).readEnvFiles(envFiles) : {};
  const env = { ...fromFiles, ...inherited, ...project.env };
  const build = options.build
    ? { ...commandOf([options.build], dir, env), shell: true }
    : project.build && commandOf(project.build, dir, env);
  const server = commandOf(project.run, requireDirectory(resolve(dir, project.cwd ?? ".")), env);
  const isWatching = options.watch.length > 0 || project.configFiles !== undefined;
  const found = isWatching ? (await import("./links/index.ts")).linkedPackages({ ...server, cwd: dir }) : [];
  const links = project.buildsLinks ? found : found.map((link) => ({ ...link, build: undefined, outputs: [] }));
  const timeoutMs = options.buildTimeout;
  return {
    project,
    options,
    server,
    builds: [
      ...links.flatMap((link) =>
        link.build ? { command: commandOf(link.build, link.dir, env), timeoutMs, linked: true } : [],
      ),
      ...(build ? [{ command: build, timeoutMs }] : []),
    ],
    links,
    isWatching,
    envFiles,
    secrets: [
      // Masking the word `production` would only garble messages.
      ...[fromFiles, project.env ?? {}].flatMap(({ NODE_ENV: _, ...values }) => Object.values(values)),
      ...Object.entries(inherited).flatMap(([name, value = ""]) =>
        namesASecret(name) ? value : (/:\/\/[^:/@]*:([^@]+)@/.exec(value)?.[1] ?? []),
      ),
    ].filter(({ length }) => length >= DISTINCTIVE_LENGTH),
  };
}
