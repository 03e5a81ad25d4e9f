// Builds the standalone executable for this machine, or with --all for every system, into dist-bin/.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import spawn from "cross-spawn";
import { bundledPackages, noticesFor } from "./notices.ts";

/** Our name for each system, and that of Bun's package for it. */
const BUN_PACKAGES: Record<string, string> = {
  "linux-x64": "@oven/bun-linux-x64",
  "linux-arm64": "@oven/bun-linux-aarch64",
  "darwin-x64": "@oven/bun-darwin-x64",
  "darwin-arm64": "@oven/bun-darwin-aarch64",
  "windows-x64": "@oven/bun-windows-x64",
};
const HOST = `${process.platform === "win32" ? "windows" : process.platform}-${process.arch}`;
const BUN_FLAGS = [
  // Bytecode and lazy chunks make start-up four times as fast.
  ...["--compile", "--minify", "--bytecode", "--format=esm", "--splitting"],
  // Otherwise it would read the .env, and run the bunfig.toml preloads, of whatever folder it is started in.
  ...["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"],
];

const BUN_NOTICE = `The executable also contains the Bun runtime, which is under the MIT licence. Bun statically links JavaScriptCore and
WebKit (LGPL-2) and other libraries. Their licences, and how to relink Bun with a changed JavaScriptCore, are in
https://github.com/oven-sh/bun/blob/main/LICENSE.md. \`npm run build:bin\` in reloaderoo's source rebuilds the executable.
`;

const suffix = (system: string) => (system.startsWith("windows") ? ".exe" : "");
const digest = (algorithm: string, path: string) => createHash(algorithm).update(readFileSync(path));

/** Bun for `system`. npm will not install another system's package, so that one is unpacked into the cache. */
function bunFor(system: string): string {
  const name = BUN_PACKAGES[system];
  if (!name) throw new Error(`No executable for ${system}. The systems: ${Object.keys(BUN_PACKAGES).join(", ")}.`);
  // Bun's install script moves the program from the first place to the second, under that name on every system.
  const installed = [`node_modules/${name}/bin/bun${suffix(system)}`, "node_modules/bun/bin/bun.exe"].find(existsSync);
  if (system === HOST && installed) return installed;

  const { version, integrity } = JSON.parse(readFileSync("package-lock.json", "utf8")).packages[`node_modules/${name}`];
  const cached = `.cache/bun-${version}-${system}${suffix(system)}`;
  if (existsSync(cached)) return cached;
  const packed = spawn.sync("npm", ["pack", `${name}@${version}`, "--silent"], { cwd: scratch, encoding: "utf8" });
  if (packed.status !== 0) throw new Error(`Could not download ${name}@${version}. ${packed.stderr ?? packed.error}`);
  const tarball = packed.stdout.trim();
  if (`sha512-${digest("sha512", join(scratch, tarball)).digest("base64")}` !== integrity) {
    throw new Error(`The download of ${name}@${version} does not match package-lock.json.`);
  }
  execFileSync("tar", ["-xzf", tarball], { cwd: scratch });
  renameSync(join(scratch, `package/bin/bun${suffix(system)}`), cached);
  return cached;
}

/** Returns the executable's line for SHA256SUMS. */
function build(system: string): string {
  const name = `reloaderoo-${system}${suffix(system)}`;
  const built = join(scratch, name);
  const cross = system === HOST ? [] : [`--target=bun-${system}`, `--compile-executable-path=${bunFor(system)}`];
  const metafile = join(scratch, "metafile.json");
  const files = ["src/main.ts", `--outfile=${built}`, `--metafile=${metafile}`];
  execFileSync(bunFor(HOST), ["build", ...BUN_FLAGS, ...cross, ...files], { stdio: ["ignore", "ignore", "inherit"] });
  // Each system has its own, because Bun drops the code that only other systems use.
  const notices = [readFileSync("LICENSE", "utf8"), BUN_NOTICE, noticesFor(bundledPackages(metafile))];
  writeFileSync(`dist-bin/reloaderoo-${system}.NOTICES.txt`, notices.join("\n"));
  const sum = digest("sha256", built).digest("hex");
  console.log(`dist-bin/${name}  ${Math.round(statSync(built).size / 1e6)} MB`);
  // A rename can replace an executable that is running.
  renameSync(built, join("dist-bin", name));
  return `${sum}  ${name}\n`;
}

const { all } = parseArgs({ options: { all: { type: "boolean" } } }).values;
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
mkdirSync(".cache", { recursive: true });
const scratch = mkdtempSync(".cache/build-bin-");
try {
  writeFileSync("dist-bin/SHA256SUMS", (all ? Object.keys(BUN_PACKAGES) : [HOST]).map(build).join(""));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
