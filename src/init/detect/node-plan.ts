import { posix } from "node:path";
import type { JsonObject } from "../../base/record.ts";
import { namedStrings, table } from "../files.ts";
import { type Found, NotRunnable } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { isWorkspaceRoot, sourceOf, TYPESCRIPT_FILE } from "./package-json.ts";
import type { Entry } from "./script.ts";
import { emitOf } from "./tsconfig.ts";

export const USUAL_OUTPUTS = ["dist", "build", "out"];
const EMITTED_BESIDE_SOURCE = ["**/*.{js,mjs,cjs,map}", "**/*.d.{ts,mts,cts}"];
const MANAGER_OF_LOCK: Record<string, string> = {
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "package-lock.json": "npm",
};

/** `file` is the one that runs. */
type NodePlan = Pick<Found, "build" | "run" | "ignore"> & { file: string; how: string };

function packageManager(folder: Folder, manifest: JsonObject): string {
  const declared = /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1];
  return declared ?? MANAGER_OF_LOCK[posix.basename(folder.nearest(Object.keys(MANAGER_OF_LOCK)) ?? "")] ?? "npm";
}

/** The command for the package's own build script. One that watches would never end, so it does not count. */
export function buildCommand(folder: Folder, manifest: JsonObject, name = "build"): string[] | undefined {
  const script = namedStrings(manifest, "scripts")[name];
  return script && !/\s(--watch|-w$)/.test(script) ? [packageManager(folder, manifest), "run", name] : undefined;
}

const declares = ({ dependencies, devDependencies }: JsonObject, name: string) =>
  name in { ...table(dependencies), ...table(devDependencies) };

/** The command for `program` of the project's dependency `name`. Not npx, which downloads what it cannot find. */
function ownProgram(folder: Folder, manifest: JsonObject, name: string, program = name): string[] | undefined {
  const plugAndPlay = folder.nearest([".pnp.cjs"]);
  if (plugAndPlay) {
    if (declares(manifest, name)) return ["yarn", program];
    const root = folder.data(posix.join(plugAndPlay, "../package.json"));
    return declares(root, name) ? ["yarn", "run", "--top-level", program] : undefined;
  }
  const installed = folder.nearest([`node_modules/${name}`]);
  if (!installed && !declares(manifest, name)) return undefined;
  if (!installed && packageManager(folder, manifest) === "yarn") return ["yarn", program];
  // npm will install a workspace's packages beside its lock file.
  const expected = posix.join(folder.nearest(["package-lock.json"]) ?? "package.json", "../node_modules", name);
  const path = posix.join(installed ?? expected, "../.bin", program);
  return [path.startsWith(".") ? path : `./${path}`];
}

/** What a build writes, judging by the `file` that runs after it. */
function outputsOf(folder: Folder, file: string, outDir: string | undefined): string[] {
  const source = sourceOf(folder, file);
  const [top = ""] = file.split("/");
  if (source && posix.dirname(source) === posix.dirname(file)) return EMITTED_BESIDE_SOURCE;
  if (outDir && file.startsWith(`${outDir}/`)) return [outDir];
  const isLauncher = !source && folder.has(file) && !USUAL_OUTPUTS.includes(top);
  if (isLauncher) return outDir ? [outDir] : USUAL_OUTPUTS;
  const holdsSource = top === "src" || folder.files(/(?<!\.d)\.ts$/, 0, top).length > 0;
  return [holdsSource ? file : top, ...(outDir ? [outDir] : [])];
}

/** How to run `entry` on Node or Bun. Undefined when it neither exists nor can be built. */
export function nodePlan(folder: Folder, manifest: JsonObject, entry: Entry): NodePlan | undefined {
  const manager = packageManager(folder, manifest);
  const onBun = entry.runtime ? entry.runtime === "bun" : manager === "bun";
  const runtime = onBun ? ["bun"] : folder.nearest([".pnp.cjs"]) ? ["yarn", "node"] : ["node"];
  const source = sourceOf(folder, entry.file);
  const { rootDir, noEmit, ...emit } = emitOf(folder);
  const outDir = emit.outDir === "." || source?.startsWith(`${emit.outDir}/`) ? undefined : emit.outDir;

  const running = (words: string[], file: string) => ({ file, run: [...words, ...entry.flags, file, ...entry.args] });
  const built = (build: string[], file = entry.file): NodePlan => ({
    ...running(runtime, file),
    build,
    ignore: outputsOf(folder, file, outDir),
    how: `built by ${build.join(" ")}`,
  });
  const direct = (name: string, words: string[], file: string): NodePlan => ({
    ...running(words, file),
    ignore: outDir && !file.startsWith(`${outDir}/`) ? [outDir] : [],
    how: `run by ${name}`,
  });

  const build = buildCommand(folder, manifest, entry.buildScript);
  if (build) {
    if (!TYPESCRIPT_FILE.test(entry.file)) {
      // Skip the "main": "index.js" that `npm init` leaves, if the build writes somewhere else.
      const writesElsewhere = outDir || isWorkspaceRoot(folder, manifest);
      const isLeftOver = writesElsewhere && !entry.file.includes("/") && !folder.has(entry.file);
      return isLeftOver ? undefined : built(build);
    }
    if (source && outDir && !noEmit && !entry.runtime && /^tsc\b/.test(String(table(manifest, "scripts").build))) {
      const compiled = posix.join(outDir, posix.relative(rootDir ?? posix.dirname(source), source));
      return built(build, compiled.replace(/tsx?$/, "js"));
    }
  }

  const runtimeName = onBun ? "Bun" : "Node";
  if (!source) return folder.has(entry.file) ? direct(runtimeName, runtime, entry.file) : undefined;
  if (onBun || (entry.runtime === "node" && source === entry.file)) return direct(runtimeName, runtime, source);
  const tsx = ownProgram(folder, manifest, "tsx");
  if (tsx) {
    // The loader saves a process, but only the command takes tsx's own flags.
    const hasTsxFlags = entry.runtime === "tsx" && entry.flags.length > 0;
    return direct("tsx", hasTsxFlags || tsx.includes("--top-level") ? tsx : [...runtime, "--import", "tsx"], source);
  }
  const tscWritesEntry = source !== entry.file && !noEmit && (!outDir || entry.file.startsWith(`${outDir}/`));
  const tsc = ownProgram(folder, manifest, "typescript", "tsc");
  if (tscWritesEntry && tsc && folder.has("tsconfig.json")) return built(tsc);
  const tsNode = ownProgram(folder, manifest, "ts-node");
  if (tsNode) return direct("ts-node", tsNode, source);
  if (folder.onPath("tsx")) return direct("tsx", ["tsx"], source);
  throw new NotRunnable(
    `nothing in package.json builds or runs ${source}`,
    `Add tsx (${manager} add -D tsx), add a "build" script and a "bin" that names its output`,
  );
}
