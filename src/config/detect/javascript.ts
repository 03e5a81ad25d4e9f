import { DENO_FILES, detectDeno } from "./deno.ts";
import { type Ecosystem, NotRunnable, unscoped } from "./detected.ts";
import { nodePlan, sourceOf } from "./node-plan.ts";
import { declaredEntries, PackageJson, usualEntries } from "./package-json.ts";

export const javascript: Ecosystem = {
  languages: ["typescript", "javascript"],
  hasManifest: (folder) => Boolean(folder.first(["package.json", ...DENO_FILES])),
  hasScript: (folder) => usualEntries(folder).length > 0,
  detect(folder, asked) {
    const manifest = folder.json("package.json", PackageJson);
    const name = unscoped(manifest.name);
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
      const advice = entry.variables.length > 0 ? ` (its script sets ${entry.variables.join(", ")}: see [env])` : "";
      return {
        name,
        language: asked ?? (typed ? "typescript" : "javascript"),
        build,
        run,
        watch: [],
        ignore,
        summary: `a ${typed ? "TypeScript" : "JavaScript"} project that starts at ${file}, ${how}${advice}`,
      };
    }
    throw new NotRunnable(folder, "no entry point was found", 'Add "bin" or a "start" script to package.json');
  },
};
