import type { Command } from "../child/command.ts";
import { commandLine } from "../child/command.ts";
import type { ProxyValues } from "./proxy-options.ts";

/** A server and its settings, as the command line or a config file describes them. */
export interface Project {
  dir: string;
  /** Empty when something else runs the server. */
  run: string[];
  /** Where the server runs, relative to `dir`. */
  cwd?: string | undefined;
  build?: string[] | undefined;
  /** Whether the builds of linked packages run before its own. */
  buildsLinks?: boolean;
  /** Whether `tsc` may stay running between builds. It may unless this is false. */
  residentCompiler?: boolean | undefined;
  /** Whether all of its folder is watched, and not only named paths. */
  watchesAll?: boolean;
  env?: Record<string, string> | undefined;
  settings?: Partial<ProxyValues>;
  resubscribe?: boolean;
  hasProcesses?: boolean;
  /** The config files that it came from, or would come from. */
  configFiles?: string[];
  /** Messages to show to the user. */
  notes?: { level: "info" | "warning"; text: string }[];
}

export interface LinkedPackage {
  /** An absolute real path. It may lie inside the project, or hold it. */
  dir: string;
  /** Runs in `dir`, without a shell. Undefined when there is none, or the project's own toolchain builds the package. */
  build: string[] | undefined;
  /** The absolute folders that `build` writes. */
  outputs: string[];
}

export interface Build {
  command: Command;
  timeoutMs: number;
  /** It builds a linked package, not the project. */
  linked?: boolean;
}

/** In a URL, an argument or a variable, it stands for the server's port. */
export const PORT_MARK = "{port}";

export interface ServerAddress {
  url: string;
  /** As `Name: value`. */
  headers: string[];
  /** Those of a client's config file, which the others replace. */
  defaultHeaders?: [string, string][];
  sse?: boolean | undefined;
}

/** Everything that one reload needs, with nothing left to look up. */
export interface Plan {
  project: Project;
  options: ProxyValues;
  server: Command;
  address: ServerAddress | undefined;
  /** In the order in which they run. */
  builds: Build[];
  links: LinkedPackage[];
  isWatching: boolean;
  envFiles: string[];
  secrets: string[];
}

/** Whether something else runs the server. */
export const isExternal = ({ project }: Plan): boolean => project.run.length === 0;

/** A URL that may still hold `{port}`, without the parts that may hold a secret. */
export const withoutSecrets = (url: string): string => url.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "");

export const serverName = (plan: Plan): string =>
  isExternal(plan) ? withoutSecrets(plan.address?.url ?? "") : commandLine(plan.server);

/** The longest that its builds may take. */
export const buildLimitMs = ({ builds }: Plan): number => builds.reduce((sum, { timeoutMs }) => sum + timeoutMs, 0);

export function listenAddressOf(listen: string): { host: string; port: number } {
  const [, host = "127.0.0.1", port] = /^(?:(.*):)?(\d+)$/.exec(listen) ?? [];
  return { host, port: Number(port) };
}

/** What `--name` puts before each tool. */
export const prefixOf = ({ name }: { name: string | undefined }): string => (name ? `${name}_` : "");
