import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = mkdtempSync(join(tmpdir(), "reloaderoo-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

/** An empty folder that lasts for the run. */
export const scratchFolder = (): string => mkdtempSync(join(root, "row-"));

const trees = new Map<number, string>();

/** A project of this many source files, ten to a folder. */
export function sourceTree(files: number): string {
  let dir = trees.get(files);
  if (dir) return dir;
  dir = scratchFolder();
  writeFileSync(join(dir, ".gitignore"), "dist/\n*.log\ncoverage\n");
  for (let index = 0; index < files; index++) {
    const folder = join(dir, `package-${Math.floor(index / 1000)}`, `module-${Math.floor(index / 10)}`);
    if (index % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file-${index}.ts`), "");
  }
  trees.set(files, dir);
  return dir;
}
