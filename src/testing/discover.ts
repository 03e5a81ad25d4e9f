import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/failure.ts";
import { entriesOf, statOf } from "../base/folders.ts";
import { findProjectFile } from "../config/project-file.ts";
import { isTestFile, TOOL_FOLDERS } from "../watch/file-kinds.ts";
import { GitIgnores, isIgnoredBy, repositoryOf } from "../watch/git-ignores.ts";

/** Not in what is hidden, installed or ignored by git, nor in a folder that describes another server. */
function testFilesIn(dir: string, ignores: GitIgnores): string[] {
  return entriesOf(dir).flatMap((entry) => {
    const path = join(dir, entry.name);
    if (entry.name.startsWith(".")) return [];
    if (!entry.isDirectory()) return isTestFile(entry.name) ? path : [];
    const isOthers = TOOL_FOLDERS.has(entry.name) || findProjectFile(path) || existsSync(join(path, "pyvenv.cfg"));
    return isOthers || isIgnoredBy(ignores.within(dir), path, true) ? [] : testFilesIn(path, ignores);
  });
}

/** The files that `paths` name, and the test files in those that are folders. */
export function findTestFiles(paths: string[]): string[] {
  const files = paths.flatMap((path) => {
    const stats = statOf(path);
    if (!stats) throw new Failure(`File not found: ${path}`);
    return stats.isDirectory() ? testFilesIn(path, new GitIgnores(repositoryOf(path))).sort() : path;
  });
  return [...new Set(files)];
}
