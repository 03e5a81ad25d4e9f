/**
 * Our end of a spare. Its hook writes lines that begin with `MARK` to stdout: `ready` or `refused` when it has loaded,
 * and after we have sent a newline, `go` or `cold`. The standard streams reach through every launcher, and the hook can
 * block on them.
 */

import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { entriesOf, foldersUpFrom } from "../base/folders.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import type { Runtime } from "./runtime.ts";

const MARK = "\x1ereloaderoo\t";
/** The hook's last check takes a few milliseconds, unless the process is stopped. */
const CHECK_LIMIT_MS = 1000;
/** Files that a launcher, a runtime or an installer reads once, so that a spare knows them only as they were. */
const SETTINGS =
  /^(package\.json|[jt]sconfig.*\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|pyproject\.toml|uv\.toml|(uv|poetry|pdm|Pipfile)\.lock|requirements.*\.txt|\.python-version|\.env(\..*)?)$/;

/** The times of the settings in the command's folder and those above it, as text to compare. */
export function settingsOf({ cwd }: Command, runtime: Runtime): string {
  const paths = runtime.kind === "node" ? runtime.reads.map((path) => resolve(cwd, path)) : [];
  for (const folder of foldersUpFrom(cwd))
    for (const { name } of entriesOf(folder)) if (SETTINGS.test(name)) paths.push(join(folder, name));
  return paths.map((path) => `${path} ${attempt(() => statSync(path).ctimeMs)}`).join();
}

/** A process that has loaded the runtime and the project's leading imports, and waits before the project's first line. */
export class Spare {
  /** The hook's first line, in fields. Empty if the process ended without one. */
  readonly loaded: Promise<string[]>;
  private isReady = false;
  /** What else has come on stdout, which belongs to the server. */
  private output = Buffer.alloc(0);

  constructor(readonly child: Child) {
    this.loaded = this.nextLine().then((fields) => {
      this.isReady = fields[0] === "ready";
      return fields;
    });
  }

  /** Has it check its packages' code now, while the old server stops. What that server could write is checked by `go`. */
  checkCode(): void {
    if (this.isReady) this.child.stdin.write("c");
  }

  /** Lets it run the project, or says why it cannot do what a cold start would. */
  async go(): Promise<string | undefined> {
    // One that is still loading compiles more than a cold start does, so waiting for it could take longer.
    if (!this.isReady) return "the spare was not ready";
    this.child.stdin.write("\n");
    const fields = await within(this.nextLine(), CHECK_LIMIT_MS);
    const [verdict, reason = "the spare has ended"] = fields === TIMED_OUT ? ["", "the spare did not answer"] : fields;
    if (verdict !== "go") return reason;
    if (this.output.length > 0) this.child.native.stdout.unshift(this.output);
    this.child.startCapture();
    return undefined;
  }

  async discard(): Promise<void> {
    await this.child.stop({ stdinMs: 0, termMs: 0 });
  }

  private nextLine(): Promise<string[]> {
    const { stdout } = this.child.native;
    return new Promise((done) => {
      const finish = (fields: string[]) => {
        stdout.off("readable", read);
        done(fields);
      };
      const read = () => {
        for (let chunk = stdout.read(); chunk; chunk = stdout.read()) this.output = Buffer.concat([this.output, chunk]);
        const { output } = this;
        const start = output.indexOf(MARK);
        const end = start < 0 ? -1 : output.indexOf("\n", start);
        if (end < 0) return;
        this.output = Buffer.concat([output.subarray(0, start), output.subarray(end + 1)]);
        finish(
          output
            .toString("utf8", start + MARK.length, end)
            .trimEnd()
            .split("\t"),
        );
      };
      stdout.on("readable", read);
      void this.child.ended.then(() => finish([]));
    });
  }
}
