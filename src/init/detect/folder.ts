import { existsSync, readdirSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import which from "which";
import { asObject, type JsonObject } from "../../base/record.ts";
import { parseDataFile } from "../../config/data-file.ts";
import { readTextFile } from "../../config/read-text.ts";
import { cached } from "../files.ts";
import type { Transport } from "./detected.ts";

const NOT_SOURCE = /^([._].*|node_modules|vendor|venv|target|obj)$/;
const TESTS_AND_EXAMPLES = /^(tests?|testdata|examples?)$/;

/** A project's folder, by its absolute path. Other paths are relative to it and use `/`, as they do in the config file. */
export class Folder {
  constructor(
    readonly dir: string,
    readonly env: NodeJS.ProcessEnv,
    /** The transport that is asked for. With none, stdio is preferred. */
    readonly transport?: Transport,
  ) {}

  has(path: string): boolean {
    return existsSync(resolve(this.dir, path));
  }

  first(paths: string[]): string | undefined {
    return paths.find((path) => this.has(path));
  }

  /** The first of `names` here or further up, where a workspace keeps its lock file and its packages. */
  nearest(names: string[]): string | undefined {
    for (let dir = this.dir, up = ""; ; dir = dirname(dir), up += "../") {
      const found = this.first(names.map((name) => up + name));
      if (found || dir === dirname(dir) || this.has(`${up}.git`)) return found;
    }
  }

  /** The files down to `depth` folders below `under`, without dependencies and, unless `all`, tests and examples. */
  files(pattern: RegExp, depth = 0, under = ".", { all = false } = {}): string[] {
    if (!this.has(`${under}/`)) return [];
    return readdirSync(join(this.dir, under), { withFileTypes: true })
      .flatMap((entry) => {
        const path = posix.join(under, entry.name);
        if (!entry.isDirectory()) return pattern.test(entry.name) && this.has(path) ? [path] : [];
        const skipped = depth === 0 || NOT_SOURCE.test(entry.name) || (!all && TESTS_AND_EXAMPLES.test(entry.name));
        return skipped ? [] : this.files(pattern, depth - 1, path, { all });
      })
      .sort();
  }

  onPath(program: string): boolean {
    return which.sync(program, { path: this.env.PATH, nothrow: true }) !== null;
  }

  /** Empty when there is no such file. */
  readonly text = cached((path) => (this.has(path) ? readTextFile(resolve(this.dir, path)) : ""));

  /** The top table of a JSON or TOML file. A mistake in its syntax is an error. */
  data(path: string): JsonObject {
    return asObject(parseDataFile(this.text(path), resolve(this.dir, path)));
  }

  mentions(files: string[], pattern: RegExp): boolean {
    return files.some((file) => pattern.test(this.text(file)));
  }
}
