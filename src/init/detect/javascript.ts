import { DENO_FILES, detectDeno } from "./deno.ts";
import { type Ecosystem, NotRunnable, shortName } from "./detected.ts";
import { declaredEntries, usualEntries } from "./entries.ts";
import { nodePlan } from "./node-plan.ts";
import { isWorkspaceRoot, PackageJson, sourceOf } from "./package-json.ts";

export const javascript: Ecosystem = {
  languages: ["typescript", "javascript"],
  hasManifest: (folder) => Boolean(folder.first(["package.json", ...DENO_FILES])),
  hasScript: (folder) => usualEntries(folder).length > 0,
  detect(folder, asked) {
    const manifest = folder.json("package.json", PackageJson);
    const name = shortName(manifest.name);
    const declared = declaredEntries(folder, manifest);
    if (folder.first([...DENO_FILES, "deno.lock"]) || declared[0]?.runtime === "deno") {
      const deno = detectDeno(folder, declared);
      return { ...deno, name: deno.name ?? name, ...(asked && { language: asked }), watch: [], ignore: [] };
    }
    for (const entry of [...declared, ...usualEntries(folder)]) {
      const plan = nodePlan(folder, manifest, entry);
      if (!plan) continue;
      const { build, run, ignore, file, how } = plan;
      const typed = folder.has("tsconfig.json") || sourceOf(folder, file) !== undefined;
      return {
        name,
        language: asked ?? (typed ? "typescript" : "javascript"),
        build,
        run,
        env: entry.env,
        watch: [],
        ignore,
        summary: `a ${typed ? "TypeScript" : "JavaScript"} project that starts at ${file}, ${how}`,
      };
    }
    if (isWorkspaceRoot(folder, manifest)) {
      throw new NotRunnable(
        folder,
        "it is a workspace's root",
        "Use the folder of a server that `reloaderoo init` lists",
      );
    }
    throw new NotRunnable(folder, "no entry point was found", 'Add "bin" or a "start" script to package.json');
  },
};
