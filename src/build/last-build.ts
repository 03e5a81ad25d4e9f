import { readFileSync, rmSync } from "node:fs";
import { attempt } from "../base/attempt.ts";
import { cachePath, writeToCache } from "../base/cache-folder.ts";
import { shortHash } from "../base/hash.ts";
import type { Build } from "../config/plan.ts";
import { stampOf } from "./file-state.ts";

const FORMAT = 2;
/** A shell, or a reloaderoo above us, sets these anew for each command. */
const INCIDENTAL_VARIABLE = /^(_|SHLVL|PWD|OLDPWD|RELOADEROO_TREE_.*)$/;

/** The files as they were when a list of builds last succeeded. A record that cannot be used counts as none. */
export class LastBuild {
  private readonly path: string;
  /** A hash, since variables hold secrets. */
  private readonly environment: string;

  constructor(builds: Build[]) {
    const commands = builds.map(({ command }) => command);
    const identity = commands.map(({ env: _, ...rest }) => rest);
    const variables = commands.map(({ env }) =>
      Object.entries(env)
        .filter(([name]) => !INCIDENTAL_VARIABLE.test(name))
        .sort(),
    );
    this.path = cachePath("builds", identity, commands[0]?.env ?? {});
    this.environment = shortHash(JSON.stringify([identity, variables]));
  }

  isCurrent(): boolean {
    return this.inputsIfCurrent() !== undefined;
  }

  /** What the builds read, if nothing has changed since. */
  inputsIfCurrent(): string[] | undefined {
    return attempt(() => {
      const { format, environment, stamps, inputs } = JSON.parse(readFileSync(this.path, "utf8"));
      if (format !== FORMAT || environment !== this.environment || stamps.length === 0) return undefined;
      return stamps.every(([path, stamp]: [string, string]) => stampOf(path) === stamp) ? inputs : undefined;
    });
  }

  save(stamps: Map<string, string>, inputs: string[]): void {
    const record = { format: FORMAT, environment: this.environment, stamps: [...stamps], inputs };
    attempt(() => writeToCache(this.path, JSON.stringify(record)));
  }

  forget(): void {
    attempt(() => rmSync(this.path, { force: true }));
  }
}
