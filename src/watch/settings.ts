import { resolve } from "node:path";
import { realPathOf } from "../base/folders.ts";
import type { Plan } from "../config/plan.ts";

const USUAL_OUTPUT = /^(?:\.[\\/])?(dist|build|out|target|obj)[\\/]/;

export interface WatchSettings {
  /** What relative paths start from, with links resolved, as a server sees it. */
  dir: string;
  /** Whether all of `dir` is watched, beside the paths and globs that the user named. */
  wholeProject: boolean;
  paths: string[];
  ignore: string[];
  /** The folders of linked packages. */
  links: string[];
  /** The folders that builds write. */
  outputs: string[];
  /** The config and env files, which are always watched. */
  files: string[];
  /** Our own log, which is never watched. */
  ownFiles: string[];
  poll: boolean;
  hooks: boolean;
  hasBuild: boolean;
  /** The server's command, which identifies other reloaderoos that run the same server. */
  run: string[];
}

export function watchSettingsOf({ project, options, envFiles, builds, links }: Plan): WatchSettings {
  const dir = realPathOf(project.dir);
  const inRealFolder = (path: string) => (path.startsWith(project.dir) ? dir + path.slice(project.dir.length) : path);
  // Such a folder may hold sources too, so it counts as output only when the server runs from it.
  const runsFrom = builds.length > 0 ? project.run.flatMap((word) => USUAL_OUTPUT.exec(word)?.[1] ?? []) : [];
  return {
    dir,
    wholeProject: project.watchesAll ?? false,
    paths: options.watch,
    ignore: options.ignore,
    links: links.map((link) => link.dir),
    outputs: [...runsFrom.map((name) => resolve(dir, name)), ...links.flatMap(({ outputs }) => outputs)],
    files: [...envFiles, ...(project.configFiles ?? [])].map(inRealFolder),
    ownFiles: options.logFile ? [realPathOf(resolve(options.logFile))] : [],
    poll: options.poll,
    hooks: options.hooks,
    hasBuild: builds.length > 0,
    run: project.run,
  };
}
