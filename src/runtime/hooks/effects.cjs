// While a spare evaluates packages: notes what they read, and stops what they would do to the world outside the process.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");
const { isAbsolute, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { observe } = require("./wrap.cjs");

const { readdirSync, statSync } = fs;
/** File times come from a clock that ticks this coarsely. */
const FILE_CLOCK_MS = 10;
const READERS = ["readFile", "exists", "stat", "lstat", "access"];
const WRITERS = [
  "writeFile",
  "appendFile",
  "truncate",
  "rename",
  "copyFile",
  "cp",
  "link",
  "symlink",
  "unlink",
  "rm",
  "rmdir",
  "mkdtemp",
  "chmod",
  "utimes",
];
/** The kinds of asynchronous work that would finish, or take a resource, before the project has started. */
const STARTS_WORK =
  /^(Timeout|Immediate|WORKER|PROCESSWRAP|PIPE(SERVER|CONNECT)WRAP|TCP|UDP|FS|STATWATCHER|GETADDRINFO|QUERYWRAP)/;

const startedAt = Date.now();
/** What each path was found to be, and whether it was listed. */
const dependencies = new Map();

function stateOf(path, isListed) {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats?.ctimeMs;
    return isListed ? readdirSync(path).join("/") : "folder";
  } catch {
    return undefined;
  }
}

function dependOn(target, isListed = false) {
  if (typeof target === "number") return;
  const path = resolve(target.href ? fileURLToPath(target) : String(target));
  if (/^\/(proc|sys|dev)\//.test(path) || (dependencies.has(path) && !isListed)) return;
  dependencies.set(path, { isListed, state: stateOf(path, isListed) });
}

/** A path that is no longer what the packages found. A recent file may have changed between its reading and its noting. */
function changedDependency(isDue) {
  for (const [path, { isListed, state }] of dependencies)
    if (isDue(path) && (state > startedAt - FILE_CLOCK_MS || stateOf(path, isListed) !== state)) return path;
  return undefined;
}

/** tsx keeps a cache of what it has compiled, as it does in a cold start. */
function isLoadersOwn() {
  const frames = new Error().stack.split("\n").slice(1);
  const caller = frames.find((frame) => /[\\/]/.test(frame) && !/[( ]node:/.test(frame) && !frame.includes(__dirname));
  return /[\\/]node_modules[\\/](tsx|esbuild)[\\/]/.test(caller);
}

/** Calls `refuse` before each effect, which must end the process. Returns a function that stops watching. */
function watchEffects(refuse) {
  let isWatching = true;
  const undo = [];
  function watch(owner, name, before) {
    const original = owner[name];
    observe(owner, name, (args) => (isWatching ? before(...args) : undefined));
    const wrapper = owner[name];
    // A package may have wrapped ours in turn.
    undo.push(() => original && owner[name] === wrapper && Object.assign(owner, { [name]: original }));
  }
  const effect = (what) => isLoadersOwn() || refuse(what);
  const write = (target) => typeof target === "number" || effect(`it writes ${target}`);

  for (const name of READERS) watch(fs, `${name}Sync`, (target) => dependOn(target));
  for (const name of ["readdirSync", "opendirSync"]) watch(fs, name, (target) => dependOn(target, true));
  for (const name of WRITERS) watch(fs, `${name}Sync`, write);
  watch(fs, "mkdirSync", (target) => (stateOf(target) ? dependOn(target) : write(target)));
  watch(fs, "openSync", (target, flags) => (!flags || flags === "r" ? dependOn(target) : write(target)));
  watch(process, "loadEnvFile", (target = ".env") => dependOn(target));
  watch(process, "dlopen", (_module, target) => dependOn(target));
  // Node has yet to resolve its loaders from this folder.
  watch(process, "chdir", () => refuse("it changes the folder"));
  // `require` looks for files without `fs`, and one that is missing now may be there later.
  watch(Module, "_findPath", (request) => {
    for (const end of isAbsolute(request) ? ["", ".js", ".cjs", ".json"] : []) dependOn(request + end);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"])
    watch(childProcess, name, () => effect("it runs a program"));
  const hook = require("node:async_hooks").createHook({
    init: (_id, type) => STARTS_WORK.test(type) && effect(`it starts work in the background (${type})`),
  });
  hook.enable();
  return () => {
    isWatching = false;
    hook.disable();
    for (const restore of undo) restore();
  };
}

module.exports = { changedDependency, dependOn, watchEffects };
