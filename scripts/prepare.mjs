// Builds dist/ for `npm ci`, `npm pack` and installs from git. Plain JavaScript, since nothing may be installed yet.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { npm_config_global: isGlobal, npm_config_global_prefix: prefix } = process.env;

/** Its output goes to stderr, because scripts read the stdout of `npm pack`. */
function npm(...args) {
  const { status } = spawnSync(`npm ${args.join(" ")} --global=false`, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * `npm i -g git+…` prepares a temporary clone with an install that inherits -g, and so links the clone into the prefix.
 * npm then unpacks the package through that link and deletes the clone. An empty folder there gets the package instead.
 */
function replaceLinkToTemporaryClone() {
  const here = realpathSync(".");
  if (isGlobal !== "true" || !prefix || !/[\\/]tmp[\\/]git-clone[^\\/]*$/.test(here)) return;
  const installed = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules/reloaderoo");
  if (!existsSync(installed) || !lstatSync(installed).isSymbolicLink() || realpathSync(installed) !== here) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

// For the same reason a global install arrives here without the development dependencies.
if (!existsSync("node_modules/pkgroll")) npm("ci", "--prefix=.", "--include=dev", "--ignore-scripts", "--no-audit");
npm("run", "build");
replaceLinkToTemporaryClone();
