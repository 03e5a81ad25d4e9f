import { existsSync, readdirSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import * as v from "valibot";
import which from "which";
import { asObject } from "../../base/record.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { readTextFile } from "../../config/read-text.ts";
import { readToml } from "../../config/toml.ts";

const NOT_SOURCE = /^([._].*|node_modules|vendor|venv|target|obj)$/;
const TESTS_AND_EXAMPLES = /^(tests?|testdata|examples?)$/;

/** An optional key in another tool's file. An invalid value counts as absent, since reporting it is that tool's job. */
export const lenient = <Schema extends v.GenericSchema>(schema: Schema) => v.fallback(v.optional(schema), undefined);

/** A project's folder. Paths are relative to it and use `/`, as they do in the config file. */
export class Folder {
  readonly dir: string;

  constructor(
    dir: string,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.dir = resolve(dir);
  }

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
  text(path: string): string {
    return this.has(path) ? readTextFile(resolve(this.dir, path)) : "";
  }

  json<Schema extends v.GenericSchema>(path: string, schema: Schema): v.InferOutput<Schema> {
    return v.parse(schema, asObject(parseJsonc(this.text(path), resolve(this.dir, path), true)));
  }

  toml<Schema extends v.GenericSchema>(path: string, schema: Schema): v.InferOutput<Schema> {
    return v.parse(schema, this.has(path) ? readToml(resolve(this.dir, path)) : {});
  }
}
