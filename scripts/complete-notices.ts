// pkgroll knows exactly which packages it bundled, but misses some of their texts, such as a LICENSE-MIT.
// This keeps its list and rewrites the rest.
import { readFileSync, writeFileSync } from "node:fs";
import { noticesFor } from "./notices.ts";

const NOTICES = "dist/THIRD-PARTY-NOTICES.txt";
const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));

function folderOf(name: string, version: string): string {
  const folder = Object.keys(packages).find(
    (path) => path.endsWith(`node_modules/${name}`) && packages[path].version === version,
  );
  if (!folder) throw new Error(`${name}@${version} is bundled, but is not in package-lock.json. Run npm ci.`);
  return folder;
}

const bundled = [...readFileSync(NOTICES, "utf8").matchAll(/^## (\S+)@(\S+)$/gm)];
if (bundled.length === 0) throw new Error(`Found no packages in the list that pkgroll wrote to ${NOTICES}.`);
writeFileSync(NOTICES, noticesFor(bundled.map(([, name, version]) => folderOf(name, version))));
