import type { Command } from "../child/command.ts";
import type { ProxyValues } from "./proxy-options.ts";

/** A server and its settings, as the command line or a config file describes them. */
export interface Project {
  dir: string;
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

/** Everything that one reload needs, with nothing left to look up. */
export interface Plan {
  project: Project;
  options: ProxyValues;
  server: Command;
  /** In the order in which they run. */
  builds: Build[];
  links: LinkedPackage[];
  isWatching: boolean;
  envFiles: string[];
  secrets: string[];
}

/** The longest that its builds may take. */
export const buildLimitMs = ({ builds }: Plan): number => builds.reduce((sum, { timeoutMs }) => sum + timeoutMs, 0);
