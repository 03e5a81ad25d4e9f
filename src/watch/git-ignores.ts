import { existsSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { attempt } from "../base/attempt.ts";
import { foldersUpFrom } from "../base/folders.ts";

/** The rules of one `.gitignore`, and the folder that they are relative to. */
export interface IgnoreFile {
  dir: string;
  rules: Ignore;
}

export const slashed = (path: string): string => (sep === "/" ? path : path.replaceAll(sep, "/"));

/** `path` relative to `dir`, which must contain it. */
export const beneath = (dir: string, path: string): string =>
  slashed(path.slice(dir.endsWith(sep) ? dir.length : dir.length + 1));

function readIgnoreFile(dir: string): IgnoreFile {
  const text = new TextDecoder().decode(readFileSync(join(dir, ".gitignore")));
  return { dir, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) };
}

export function isIgnoredBy(files: IgnoreFile[], path: string, isDirectory: boolean): boolean {
  let ignored = false;
  for (const { dir, rules } of files) {
    const verdict = rules.test(beneath(dir, path) + (isDirectory ? "/" : ""));
    if (verdict.ignored || verdict.unignored) ignored = verdict.ignored;
  }
  return ignored;
}

/** The top of the repository that `projectDir` lies in, or else `projectDir`. */
export const repositoryOf = (projectDir: string): string =>
  foldersUpFrom(projectDir).find((dir) => existsSync(join(dir, ".git"))) ?? projectDir;

/** The `.gitignore` files that apply to a folder, outermost first. */
export class GitIgnores {
  private readonly byDirectory = new Map<string, IgnoreFile[]>();

  /** Files above `top` are not read. */
  constructor(private readonly top: string) {}

  within(dir: string): IgnoreFile[] {
    let files = this.byDirectory.get(dir);
    if (!files) {
      const outer = dir === this.top || dirname(dir) === dir ? [] : this.within(dirname(dir));
      const own = existsSync(join(dir, ".gitignore")) && attempt(() => readIgnoreFile(dir));
      files = own ? [...outer, own] : outer;
      this.byDirectory.set(dir, files);
    }
    return files;
  }
}
