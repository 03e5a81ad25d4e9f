// Some bundled packages import "path" for "node:path", which Deno 2.8 refuses. pkgroll leaves such names as they are.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";

const BARE_IMPORT = /^(import (?:.* from )?)'([\w/]+)';$/gm;
const prefixed = (line: string, start: string, name: string) => (isBuiltin(name) ? `${start}'node:${name}';` : line);

for (const name of readdirSync("dist").filter((name) => name.endsWith(".js"))) {
  writeFileSync(`dist/${name}`, readFileSync(`dist/${name}`, "utf8").replace(BARE_IMPORT, prefixed));
}
