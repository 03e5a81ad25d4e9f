import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { type Command, findProgram } from "../child/command.ts";
import { wordsOf } from "./package-scripts.ts";

const SUPPORTED_VERSION = /^(4\.9|[56]\.\d+)\./;
/** These need a process of their own. A response file could hold any of them. */
const UNSUPPORTED_FLAG = /^(@|--?(w|watch|locale|(extended)?diagnostics|generate(Trace|CpuProfile))$)/i;
/** The line with which pnpm's launcher ends. */
const LAUNCHER = /^\s*exec node +"\$basedir\/([^"]+)" "\$@"$/m;

export interface TscStep {
  node: string;
  /** The file that holds the compiler. */
  script: string;
  args: string[];
}

function entryOf(program: string): string {
  const path = realpathSync(program);
  if (basename(dirname(path)) !== ".bin" || existsSync(join(dirname(path), "node"))) return path;
  return realpathSync(join(dirname(path), LAUNCHER.exec(readFileSync(path, "utf8"))?.[1] ?? basename(path)));
}

/** What `step` runs, if that is a `tsc` which can stay resident. */
export function tscStepOf(step: Command): TscStep | undefined {
  const [first = "", ...rest] = wordsOf(step) ?? [];
  const viaNode = basename(first) === "node";
  const [program = "", ...args] = viaNode ? rest : [first, ...rest];
  if (process.platform === "win32" || basename(program) !== "tsc") return undefined;
  if (args.some((arg) => UNSUPPORTED_FLAG.test(arg))) return undefined;
  return attempt(() => {
    const node = findProgram({ ...step, program: viaNode ? first : "node" });
    const found = viaNode ? resolve(step.cwd, program) : findProgram({ ...step, program });
    if (!node || !found) return undefined;
    const entry = entryOf(found);
    const folder = dirname(dirname(entry));
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    if (name !== "typescript" || !SUPPORTED_VERSION.test(version) || entry !== join(folder, "bin/tsc"))
      return undefined;
    // From 5.7 on, tsc.js only loads the other.
    const script = ["lib/_tsc.js", "lib/tsc.js"].map((file) => join(folder, file)).find(existsSync);
    return script ? { node, script, args } : undefined;
  });
}
