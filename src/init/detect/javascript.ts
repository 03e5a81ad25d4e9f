import { dirname, join } from "node:path";
import { asString, nearestWith } from "../files.ts";
import { DENO_FILES, detectDeno } from "./deno.ts";
import { type Ecosystem, NotRunnable, shortName } from "./detected.ts";
import { declaredEntries, usualEntries } from "./entries.ts";
import { nodePlan } from "./node-plan.ts";
import { isWorkspaceRoot, sourceOf } from "./package-json.ts";

export const javascript: Ecosystem = {
  languages: ["typescript", "javascript"],
  hasManifest: (folder) => Boolean(folder.first(["package.json", ...DENO_FILES])),
  hasScript: (folder) => usualEntries(folder).length > 0,
  detect(folder) {
    const manifest = folder.data("package.json");
    const declared = declaredEntries(folder, manifest);
    if (folder.first([...DENO_FILES, "deno.lock"]) || declared[0]?.runtime === "deno") {
      return detectDeno(folder, declared);
    }
    for (const entry of [...declared, ...usualEntries(folder)]) {
      const plan = nodePlan(folder, manifest, entry);
      if (!plan) continue;
      const { file, how, ...commands } = plan;
      // A member's file is run from the member's folder, where the packages that it needs are known and get built.
      const isMembers = nearestWith(dirname(join(folder.dir, file)), "package.json") !== folder.dir;
      if (isMembers && !plan.build && isWorkspaceRoot(folder, manifest)) continue;
      const typed = folder.has("tsconfig.json") || sourceOf(folder, file) !== undefined;
      return {
        ...commands,
        name: shortName(asString(manifest.name)),
        language: typed ? "typescript" : "javascript",
        env: entry.env,
        main: sourceOf(folder, file) ?? file,
        summary: `a ${typed ? "TypeScript" : "JavaScript"} project that starts at ${file}, ${how}`,
      };
    }
    throw isWorkspaceRoot(folder, manifest)
      ? new NotRunnable("it is a workspace's root", "Use the folder of a server that `reloaderoo init` lists")
      : new NotRunnable("no entry point was found", 'Add "bin" or a "start" script to package.json');
  },
};
