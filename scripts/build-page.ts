// Bundles the page for browsers, into text files that src/ui/files.ts imports.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { buildSync } from "esbuild";
import { PAGE_INPUTS } from "./notices.ts";

const { outputFiles, metafile } = buildSync({
  entryPoints: ["main.tsx", "apps.ts", "style.css"].map((name) => `src/ui/page/${name}`),
  outdir: ".cache/page",
  external: ["/apps.js"],
  ...{ bundle: true, minify: true, format: "esm", target: "es2022", write: false, metafile: true },
});
mkdirSync(".cache/page", { recursive: true });
for (const { path, text } of outputFiles) writeFileSync(`.cache/page/${basename(path)}.txt`, text);
writeFileSync(PAGE_INPUTS, JSON.stringify(metafile));
