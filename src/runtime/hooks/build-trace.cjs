// Preloaded into the Node processes of a build. Lists the paths that they use, as `kind path \0` records: Found,
// Missing, Listed and Written. An Unknown record says that one has used a connection, or a program that does not report.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { Socket } = require("node:net");
const { basename, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { guarded, observe, observeFs } = require("./wrap.cjs");

const { O_APPEND, O_RDWR, O_WRONLY } = fs.constants;
/** These read their own logs and caches, which differ at each run. */
const PACKAGE_MANAGER = /^(np[mx](-cli)?|pnp[mx]|yarn(-[\d.]+)?|corepack)(\.[cm]?js)?$/;

const log = process.env.RELOADEROO_BUILD_TRACE;
const records = new Set();

function note(kind, target) {
  if (typeof target === "string") records.add(kind + (target[0] === "/" ? target : resolve(target)));
  else if (target instanceof Uint8Array) note(kind, Buffer.from(target).toString());
  else if (target?.href) note(kind, fileURLToPath(target));
}

const read =
  ([target]) =>
  (failed, result) =>
    note(failed || result === undefined || result === false ? "M" : "F", target);

const opensToWrite = (flags) => (typeof flags === "number" ? flags & (O_WRONLY | O_RDWR) : /^[wa]|\+$/.test(flags));

/** The log is there only while a build runs. */
function flush() {
  guarded(() => {
    const descriptor = fs.openSync(log, O_WRONLY | O_APPEND);
    fs.writeSync(descriptor, `${[...records].join("\0")}\0`);
    fs.closeSync(descriptor);
  });
}

const unknown = () => void records.add("U");
/** An installed package's program, such as esbuild's, is a compiler of the repository, all of which is compared. */
const isKnown = (program) => program === process.execPath || program === "node" || program.includes("/node_modules/");
const started = (program) => (isKnown(program) ? undefined : unknown());

if (log && !process.versions.bun) {
  observe(childProcess.ChildProcess.prototype, "spawn", ([{ file }]) => started(file));
  for (const name of ["spawnSync", "execFileSync", "execSync"]) observe(childProcess, name, ([file]) => started(file));
  observe(Socket.prototype, "connect", unknown);
  process.on("exit", flush);
}

if (log && !process.versions.bun && !PACKAGE_MANAGER.test(basename(process.argv[1] ?? ""))) {
  for (const name of ["readFile", "stat", "lstat"]) observeFs(name, read);
  observe(fs, "existsSync", read);
  observeFs("access", (args) => (failed) => read(args)(failed, true));
  observeFs("open", (args) => (opensToWrite(args[1]) ? note("W", args[0]) : read(args)));
  for (const name of ["readdir", "opendir"]) observeFs(name, ([target]) => note("L", target));
  for (const name of ["writeFile", "appendFile", "mkdir", "rm", "rmdir", "unlink", "chmod", "utimes", "rename"])
    observeFs(name, ([target]) => note("W", target));
  for (const name of ["copyFile", "cp", "rename", "link", "symlink"])
    observeFs(name, ([from, to]) => {
      note("W", to);
      if (name !== "symlink") note("F", from);
    });
}

module.exports = { flush, reset: () => records.clear() };
