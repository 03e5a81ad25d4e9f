import { existsSync, readFileSync, realpathSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { entriesOf, foldersUpFrom, isWithin, statOf } from "../base/folders.ts";
import { scratchPath } from "../base/private-folder.ts";
import { type Command, commandLine, findProgram } from "../child/command.ts";
import { mayHaveHooks } from "../runtime/inject.ts";
import { install } from "../runtime/install.ts";
import { TOOL_FOLDERS } from "../watch/file-kinds.ts";
import { stampOf } from "./file-state.ts";
import { settingsFilesOf } from "./package-scripts.ts";
import { pathsNamedIn, programOf, splitAtAnd } from "./shell-line.ts";

/** Comparing more would take a good part of a build's time. */
const MAX_PATHS = 20_000;
/** Where a program that does not report its writes, such as `cp` or esbuild, is believed to have made them. */
const OUTPUT_FOLDER = /\/(dist|build|out)(\/|$)/;
const SYSTEM_PATH = /^\/(proc|sys|dev)(\/|$)/;
/** Some file systems round times down, by as much as this. */
const COARSE_CLOCK_MS = 2000;

/** These read nothing but the paths that they are given. */
const FILE_UTILITY = /^(node|cp|mv|rm|mkdir|chmod|ln|touch|echo|true)$/;

const logPath = () => scratchPath("build-trace");

/** The repository, or else the outermost package, that `folder` lies in. */
function rootOf(folder: string): string {
  const above = foldersUpFrom(folder);
  const having = (name: string) => (each: string) => existsSync(join(each, name));
  return above.find(having(".git")) ?? above.findLast(having("package.json")) ?? folder;
}

/** `step` with the preload that lists the paths which its Node processes use. */
export function withTrace(step: Command): Command {
  // The variable would win over one from the command's own env file.
  if (!mayHaveHooks(step) || commandLine(step).includes("--env-file")) return step;
  const preload = JSON.stringify(join(install(), "build-trace.cjs"));
  const NODE_OPTIONS = `--require ${preload} ${step.env.NODE_OPTIONS ?? ""}`.trim();
  return { ...step, env: { ...step.env, NODE_OPTIONS, RELOADEROO_BUILD_TRACE: logPath() } };
}

/** Whether all that `step` reads is reported by the preload, named in the step, or read by an installed compiler. */
function isTraceable(step: Command): boolean {
  const program = step.shell ? splitAtAnd(step.program) && programOf(step.program) : step.program;
  if (!program) return false;
  if (FILE_UTILITY.test(basename(program))) return true;
  const path = findProgram({ ...step, program });
  return !!path && `${path} ${realpathSync(path)}`.includes("/node_modules/");
}

/** Finds out which files one run of the builds depends on or made. */
export class BuildTrace {
  readonly steps: Command[] = [];
  /** By the file system's clock, which lags behind ours. */
  readonly startMs: number;
  private endMs = 0;
  private records: string[] = [];

  constructor(private readonly builds: Command[]) {
    writeFileSync(logPath(), "", { mode: 0o600 });
    this.startMs = statSync(logPath()).ctimeMs;
  }

  end(): void {
    this.endMs = Date.now() + 1;
    const text = attempt(() => readFileSync(logPath(), "utf8")) ?? "";
    this.records = text.split("\0").filter((record) => record && !SYSTEM_PATH.test(record.slice(1)));
    rmSync(logPath(), { force: true });
  }

  /** What the builds read and did not write, installed packages aside. */
  inputs(): string[] {
    const written = this.traced("W");
    return [...this.traced("F")].filter((path) => !written.has(path) && !path.includes("/node_modules/"));
  }

  /** The state of all those files. Undefined when they are not known, or one may have changed since the build used it. */
  stamps(): Map<string, string> | undefined {
    if (this.records.length === 0 || this.records.includes("U") || !this.steps.every(isTraceable)) return undefined;
    if (!this.builds.every(({ cwd }) => existsSync(join(cwd, "package.json")))) return undefined;
    const [found, missing, listed, written] = [this.traced("F"), this.traced("M"), this.traced("L"), this.traced("W")];
    const roots = this.builds.map(({ cwd }) => rootOf(realpathSync(cwd)));
    const paths = new Set([...found, ...missing, ...written, ...[...listed].map((folder) => join(folder, "/"))]);
    this.addUntraced(paths, roots);
    if (paths.size > MAX_PATHS) return undefined;

    const ownFolders = [...roots, ...this.builds.map(({ cwd }) => cwd)].sort((a, b) => b.length - a.length);
    const isOutput = (path: string) => {
      const own = ownFolders.find((folder) => isWithin(folder, path));
      const below = own === undefined ? "" : path.slice(own.length);
      return written.has(path) || (OUTPUT_FOLDER.test(below) && !below.includes("/node_modules/"));
    };
    const foldersWritten = new Set([...written].map(dirname));
    const hasOutputIn = (folder: string) =>
      foldersWritten.has(folder) ||
      entriesOf(folder).some(({ name }) => {
        const path = join(folder, name);
        return isOutput(path) && this.isNew(statOf(path));
      });

    const stamps = new Map<string, string>();
    for (const key of paths) {
      const [path, stats] = [resolve(key), statOf(key)];
      const stamp = stampOf(key, stats);
      if (!stats && found.has(path) && !isOutput(path)) return undefined;
      if (stats && stamp !== "d" && this.isNew(stats)) {
        if (stats.ctimeMs > this.endMs || !(isOutput(path) || (stats.isDirectory() && hasOutputIn(path))))
          return undefined;
      }
      stamps.set(key, stamp);
    }
    return stamps;
  }

  private traced(kind: string): Set<string> {
    return new Set(this.records.flatMap((each) => (each[0] === kind ? resolve(each.slice(1)) : [])));
  }

  private isNew(stats: Stats | undefined): boolean {
    return !!stats && stats.ctimeMs + (stats.ctimeMs % 1000 === 0 ? COARSE_CLOCK_MS : 0) >= this.startMs;
  }

  /** What programs other than Node may have used: the whole repository, and whatever the steps name. */
  private addUntraced(paths: Set<string>, roots: string[]): void {
    const walked = new Set<string>();
    const addTree = (path: string) => {
      const real = attempt(() => realpathSync(path));
      if (!real || !statOf(real)?.isDirectory()) return void paths.add(path);
      paths.add(join(path, "/"));
      if (walked.has(real) || paths.size > MAX_PATHS) return;
      walked.add(real);
      for (const entry of entriesOf(real)) {
        const inner = join(real, entry.name);
        if (entry.name === "node_modules") addPackages(inner);
        else if (entry.name === ".git") for (const name of ["HEAD", "logs/HEAD"]) paths.add(join(inner, name));
        else if (entry.isFile()) paths.add(inner);
        else if (!TOOL_FOLDERS.has(entry.name)) addTree(inner);
      }
    };
    // An install replaces a package's manifest, or else the package manager's record.
    const addPackages = (folder: string) => {
      paths.add(join(folder, "/"));
      for (const entry of entriesOf(folder)) {
        const path = join(folder, entry.name);
        const target = entry.isSymbolicLink() ? attempt(() => realpathSync(path)) : undefined;
        if (entry.isFile()) paths.add(path);
        else if (entry.name.startsWith("@")) addPackages(path);
        else if (target && !target.includes("/node_modules/")) addTree(path);
        else if (!entry.name.startsWith(".")) paths.add(join(path, "package.json"));
      }
    };
    roots.forEach(addTree);
    for (const step of [...this.builds, ...this.steps]) {
      const words = step.shell ? pathsNamedIn(step.program) : [step.program, ...step.args];
      const programs = ["node", words[0] ?? ""].flatMap((program) => findProgram({ ...step, program }) ?? []);
      for (const path of [...programs, ...settingsFilesOf(step)]) paths.add(path);
      for (const path of words.map((word) => resolve(step.cwd, word)))
        if (!SYSTEM_PATH.test(path) && basename(path) !== "node_modules") addTree(path);
    }
  }
}
