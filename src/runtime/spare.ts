import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { entriesOf } from "../base/folders.ts";
import type { Command } from "../child/command.ts";
import type { StdioOptions } from "../transport/stdio.ts";
import { Hooked } from "./hooked.ts";
import type { Runtime } from "./runtime.ts";

/** What a hook says of the server that it is in. The rest of it goes back to the spare's hook unread. */
export interface Report {
  imports: { package: string; specifier: string; forEffect?: boolean }[];
  packages: string[];
  /** Where the project's own code lies. */
  folders: string[];
}

type LoadedFiles = { files: string[]; names?: string[] };
export type Loaded = LoadedFiles | { offender: string; objection: string };

/** Files that a runtime or an installer reads once, and that a spare would therefore know only as they were. */
const SETTINGS =
  /^(package\.json|[jt]sconfig.*\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|pyproject\.toml|(uv|poetry|pdm|Pipfile)\.lock|requirements.*\.txt|\.python-version|\.env(\..*)?)$/;
/** File times come from a clock that ticks this coarsely. */
const FILE_CLOCK_MS = 10;
/** Long enough for a server to exit, and too short for an install to happen. */
const VERDICT_HOLDS_MS = 100;

const namesIn = (folder: string) => entriesOf(folder).map(({ name }) => name);

function changedAt(path: string): number | undefined {
  try {
    return statSync(path).ctimeMs;
  } catch {
    return undefined;
  }
}

/** The folders, and those above them as far as a project can be seen to reach. */
function settingsFolders(folders: string[]): string[] {
  const all = new Set<string>();
  for (let folder of folders) for (; !all.has(folder); folder = dirname(folder)) all.add(folder);
  return [...all].filter((folder) => folders.includes(folder) || namesIn(folder).some((name) => SETTINGS.test(name)));
}

/** A process that has loaded the runtime and the dependencies, and waits before the project's first line. */
export class Spare {
  readonly loaded: Promise<Loaded | undefined>;
  private readonly startedAt = Date.now();
  private readonly folders: string[];
  private readonly settings: string;
  private ended = false;
  private verdict: { at: number; objection: string | undefined } | undefined;

  static async start(
    command: Command,
    runtime: Runtime,
    stdio: StdioOptions,
    report: Report,
    skip: string[],
  ): Promise<Spare> {
    const spare = new Spare(command, runtime, report, Hooked.start(command, runtime, stdio, true), skip);
    await spare.hooked;
    return spare;
  }

  private constructor(
    private readonly command: Command,
    private readonly runtime: Runtime,
    private readonly report: Report,
    readonly hooked: Promise<Hooked>,
    skip: string[],
  ) {
    this.folders = settingsFolders([command.cwd, ...report.folders]);
    this.settings = this.readSettings();
    this.loaded = hooked.then(
      async (hook) => {
        void hook.child.exited.then(() => {
          this.ended = true;
        });
        await hook.connected;
        return hook.ask<Loaded>({ ...report, command: "load", skip });
      },
      () => undefined,
    );
  }

  /** Why this spare would not do what a cold start of `command` would. */
  objection(command: Command, loaded: LoadedFiles): string | undefined {
    if (this.ended) return "the spare has ended";
    if (JSON.stringify(command) !== JSON.stringify(this.command)) return "the command or its environment changed";
    if (!this.verdict || performance.now() - this.verdict.at > VERDICT_HOLDS_MS) {
      this.verdict = { at: performance.now(), objection: this.changeOnDisk(loaded) };
    }
    return this.verdict.objection;
  }

  /** A save makes an earlier look at the files worthless. */
  forgetVerdict(): void {
    this.verdict = undefined;
  }

  private changeOnDisk({ files, names = [] }: LoadedFiles): string | undefined {
    if (this.readSettings() !== this.settings) return "a lockfile, a manifest or an env file changed";
    const changed = files.find((file) => !((changedAt(file) ?? Number.NaN) < this.startedAt - FILE_CLOCK_MS));
    if (changed) return `${changed} changed`;
    if (names.length === 0) return undefined;
    // Python looks in the project first, so a new file can take the place of a module that the spare has loaded.
    const own = this.report.folders.flatMap((folder) =>
      namesIn(folder).filter(
        (name) =>
          names.includes(name.replace(/\.py$/, "")) &&
          (name.endsWith(".py") || changedAt(join(folder, name, "__init__.py"))),
      ),
    );
    return own.length > 0 ? `${own[0]} takes the place of a loaded module` : undefined;
  }

  async discard(): Promise<void> {
    const hooked = await this.hooked;
    hooked.stopListening();
    await hooked.child.stop({ stdinMs: 0, termMs: 0 });
  }

  private readSettings(): string {
    const { runtime, command } = this;
    const named = runtime.kind === "node" ? runtime.reads.map((path) => resolve(command.cwd, path)) : [];
    const found = this.folders.flatMap((folder) =>
      namesIn(folder).flatMap((name) => (SETTINGS.test(name) ? join(folder, name) : [])),
    );
    return [...named, ...found].map((path) => `${path} ${changedAt(path)}`).join();
  }
}
