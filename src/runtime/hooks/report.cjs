// Decides which paths matter, and appends `kind \t run \t state \t path \0` records about them to the log.
const {
  closeSync,
  constants,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeSync,
} = require("node:fs");
const { join, resolve, sep } = require("node:path");
const { fileURLToPath } = require("node:url");
const { getEnvironmentData, isMainThread, setEnvironmentData } = require("node:worker_threads");
const { guarded } = require("./wrap.cjs");

// Taken now, before a test library can fake them.
const { setTimeout, clearTimeout } = globalThis;
const { now } = Date;
const { cwd } = process;

const MAX_HASHED_BYTES = 64 * 1024;
const READS_BEFORE_BATCHING = 100;
const BATCH_MS = 20;
const EXCLUDED_NAMES = "node_modules|site-packages|dist-packages|\\.git|__pycache__";
const EXCLUDED = new RegExp(`[\\\\/](?:${EXCLUDED_NAMES})(?:[\\\\/]|$)`);

const [log, role, mark, ...roots] = process.env.RELOADEROO_HOOK.split("\x1f");
const run = Object.keys(process.env).find((name) => name.startsWith(mark)) ?? "";
const prefixes = roots.map((root) => join(root, sep));

const readPaths = new Set();
/** All that was read, as the program spelled it. That holds for one `cwd`. */
let spelled = { cwd: "", names: new Set() };
const listedPaths = new Set();
/** How many operations are under way on each path. */
const changing = new Map();
let batch;
let readsSinceOutput = 0;
let serving = false;
let lostReport = false;

function absolute(target) {
  if (typeof target === "string") return target.includes("\0") ? undefined : resolve(target);
  if (target instanceof Uint8Array) return absolute(Buffer.from(target).toString());
  return target?.href ? absolute(fileURLToPath(target)) : undefined;
}

/** Only the part below a root is tested for excluded folders, since the project itself may lie in one. */
function isTracked(path) {
  if (path === undefined || path === log) return false;
  for (const prefix of prefixes) {
    if (path.startsWith(prefix) ? !EXCLUDED.test(path.slice(prefix.length - 1)) : path + sep === prefix) return true;
  }
  return false;
}

const rootsAreExcluded = prefixes.some((prefix) => EXCLUDED.test(prefix));

function isPlainlyExcluded(target) {
  const text = typeof target === "string" ? target : target?.pathname;
  return !rootsAreExcluded && text?.includes("/node_modules/") && !text.includes("/../");
}

function statsOf(path, options) {
  try {
    return statSync(path, { throwIfNoEntry: false, ...options });
  } catch {
    return undefined;
  }
}

function hashOf(path) {
  try {
    return `:${require("node:crypto").createHash("sha1").update(readFileSync(path)).digest("hex")}`;
  } catch {
    return "";
  }
}

function stateOf(path, withHash) {
  const stats = statsOf(path, { bigint: true });
  if (!stats) return "-";
  if (stats.isDirectory()) return "d";
  const hash = withHash && stats.isFile() && stats.size <= MAX_HASHED_BYTES ? hashOf(path) : "";
  return `${stats.size}:${stats.mtimeNs / 1_000_000n}${hash}`;
}

const record = (kind, state, path) => `${kind}\t${run}\t${state}\t${path}\0`;

function takeBatch() {
  if (!batch) return "";
  const { names, since, timer } = batch;
  batch = undefined;
  clearTimeout(timer);
  const head = `R\t${run}\t@${since}\t${spelled.cwd}\x1f`;
  return `${head}${names.join(`\0${head}`)}\0`;
}

/** Batched reads go first, so that the log keeps the order of events. */
function send(records = "") {
  const text = takeBatch() + records;
  if (!text) return;
  let descriptor;
  try {
    descriptor = openSync(log, constants.O_WRONLY | constants.O_APPEND);
    writeSync(descriptor, text);
  } catch {
    lostReport = true;
  }
  if (descriptor !== undefined) closeSync(descriptor);
}

/** The entry script's paths, and a flag that any thread sets on reading it: a loader such as tsx has its own thread. */
const entry = isMainThread ? findEntry() : getEnvironmentData(__filename);

function findEntry() {
  const script = process.argv[1];
  const paths = script && statsOf(script)?.isFile() ? [realpathSync.native(script), script] : [];
  const found = { paths, seen: new Int32Array(new SharedArrayBuffer(4)) };
  setEnvironmentData(__filename, found);
  return found;
}

function isNew(paths, path) {
  const { size } = paths;
  return isTracked(path) && paths.add(path).size > size;
}

/** In a burst, names are reported as they were spelled and left for reloaderoo to resolve. */
function read(target) {
  if (spelled.cwd !== cwd()) {
    send();
    spelled = { cwd: cwd(), names: new Set() };
  }
  if (typeof target === "string") {
    const { size } = spelled.names;
    if (spelled.names.add(target).size === size) return;
    if (batch) return void batch.names.push(target);
  }
  // Installed packages are most of what a server reads as it starts.
  if (isPlainlyExcluded(target)) return;
  const path = absolute(target);
  if (!isNew(readPaths, path)) return;
  if (serving && ++readsSinceOutput > READS_BEFORE_BATCHING) {
    batch ??= { names: [], since: now(), timer: setTimeout(guarded, BATCH_MS, send).unref() };
    batch.names.push(path);
    return;
  }
  if (entry?.paths.includes(path)) entry.seen[0] = 1;
  send(record("R", stateOf(path), path));
}

/** Node probes a file itself on the way to removing or replacing it, which is no read. */
function missing(path) {
  if (!readPaths.has(path) && !changing.has(path) && !statsOf(path) && isNew(readPaths, path))
    send(record("R", "-", path));
}

function list(path) {
  if (isNew(listedPaths, path)) send(record("L", Math.ceil(statsOf(path)?.mtimeMs ?? 0), path));
}

/** A folder, as "", and what lies beneath it, as relative paths. Links are not followed. */
function walk(folder) {
  const found = { files: [], folders: [""] };
  for (const parent of found.folders) {
    try {
      for (const each of readdirSync(join(folder, parent), { withFileTypes: true })) {
        if (EXCLUDED.test(sep + each.name)) continue;
        found[each.isDirectory() ? "folders" : "files"].push(join(parent, each.name));
      }
    } catch {
      // Unreadable, so the operation will not get into it either.
    }
  }
  return found;
}

function count(path, step) {
  const total = (changing.get(path) ?? 0) + step;
  if (total > 0) changing.set(path, total);
  else changing.delete(path);
  return total;
}

/** Reports that these paths are about to change. Returns the function that reports the end, if any is tracked. */
function change(candidates, withHash = false) {
  const paths = candidates.filter(isTracked);
  if (paths.length === 0) return undefined;
  const report = (kind, which, hash) => send(which.map((path) => record(kind, stateOf(path, hash), path)).join(""));
  report(
    "B",
    paths.filter((path) => count(path, 1) === 1),
    false,
  );
  return () =>
    report(
      "E",
      paths.filter((path) => count(path, -1) === 0),
      withHash,
    );
}

/** For a folder whose name was not known before it was made. */
function madeFolder(path) {
  if (isTracked(path)) send(record("B", "-", path) + record("E", "d", path));
}

function inputArrived() {
  if (serving || lostReport || (entry.paths.some(isTracked) && !entry.seen[0])) return;
  serving = true;
  send(record("S", "", ""));
}

function beforeOutput() {
  readsSinceOutput = 0;
  send();
}

module.exports = {
  absolute,
  beforeOutput,
  change,
  inputArrived,
  isTracked,
  list,
  madeFolder,
  missing,
  read,
  role,
  walk,
};
