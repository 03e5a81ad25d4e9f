// Reports each change that the process makes to a file, before and after.
const fs = require("node:fs");
const { dirname, join } = require("node:path");
const { absolute, beforeOutput, change, isTracked, madeFolder, read, role, walk } = require("./report.cjs");
const { guarded, observe, observeFs } = require("./wrap.cjs");

const { setImmediate } = globalThis;
const { O_APPEND, O_CREAT, O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;
const STDOUT = 1;

/** The tracked files that are open for writing, by descriptor. */
const openFiles = new Map();
/** The ends of changes that are kept open for a moment, so that a run of writes to a descriptor makes one report. */
const held = new Map();
let handlesObserved = false;

function release(path) {
  held.get(path)?.();
  held.delete(path);
}

const releaseAll = () => [...held.keys()].forEach(release);

function hold(path) {
  if (held.has(path)) return;
  if (held.size === 0) setImmediate(guarded, releaseAll);
  held.set(path, change([path]));
}

/** Completes the log, before an answer leaves the process or it exits. */
function flush() {
  releaseAll();
  beforeOutput();
}

function parseFlags(flags) {
  if (typeof flags === "number") {
    const has = (bits) => (flags & bits) !== 0;
    return {
      reads: !has(O_WRONLY | O_TRUNC),
      writes: has(O_WRONLY | O_RDWR),
      creates: has(O_CREAT | O_TRUNC),
      appends: has(O_APPEND),
    };
  }
  const has = (letters) => letters.test(typeof flags === "string" ? flags : "r");
  return { reads: has(/r|a.*\+/), writes: has(/[wa+]/), creates: has(/[wa]/), appends: has(/a/) };
}

const noteRead = (path) => role === "server" && read(path);

function writeTo(descriptor) {
  if (descriptor === STDOUT) return flush();
  const file = openFiles.get(descriptor);
  if (!file) return undefined;
  file.changed = true;
  const end = change([file.path]);
  return () => {
    if (openFiles.get(descriptor) === file) hold(file.path);
    end();
  };
}

function close(descriptor) {
  const file = openFiles.get(descriptor);
  openFiles.delete(descriptor);
  if (!file?.changed) return undefined;
  const end = change([file.path], !file.appends);
  release(file.path);
  return end;
}

/** Node does not export the class of a FileHandle, and gives each one a `close` of its own. */
function observeHandle(handle) {
  observe(handle, "close", () => close(handle.fd), "promise");
  if (handlesObserved) return;
  handlesObserved = true;
  for (const name of ["write", "writev", "writeFile", "appendFile", "truncate", "utimes"]) {
    observe(Object.getPrototypeOf(handle), name, (_args, self) => writeTo(self.fd), "promise");
  }
}

function open([target, flags]) {
  if (flags === "r" || flags === undefined) return noteRead(target);
  const path = absolute(target);
  if (!isTracked(path)) return undefined;
  const { reads, writes, creates, appends } = parseFlags(flags);
  if (reads) noteRead(path);
  if (!writes && !creates) return undefined;
  const end = creates ? change([path]) : undefined;
  return (failed, result) => {
    if (!failed) {
      openFiles.set(result.fd ?? result, { path, appends, changed: creates });
      if (creates) hold(path);
      if (typeof result === "object") observeHandle(result);
    }
    end?.();
  };
}

/** For the functions that take a path, a descriptor or a FileHandle. */
function write(target, withHash) {
  const descriptor = target?.fd ?? target;
  return typeof descriptor === "number" ? writeTo(descriptor) : change([absolute(target)], withHash);
}

/** The path itself, as "", and all that lies beneath it if it is a folder. */
function namesAt(path) {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ? Object.values(walk(path)).flat() : [""];
  } catch {
    return [""];
  }
}

const under = (folder, names) => names.map((name) => join(folder, name));

/** For a function that takes a source and a destination, of which either may be a folder. */
const transfer = (moves) => (args) => {
  const [from, to] = args.slice(0, 2).map(absolute);
  if (!from || !to || !(isTracked(from) || isTracked(to))) return undefined;
  const names = namesAt(from);
  if (!moves) under(from, names).forEach(noteRead);
  return change([...(moves ? under(from, names) : []), ...under(to, names)], true);
};

function remove([target, options]) {
  const path = absolute(target);
  return isTracked(path) ? change(options?.recursive ? under(path, namesAt(path)) : [path]) : undefined;
}

/** A server often probes for a folder and then makes it, which must not look like somebody else's doing. */
function makeFolder([target]) {
  const created = [];
  for (let path = absolute(target); isTracked(path) && !fs.existsSync(path); path = dirname(path)) created.push(path);
  return change(created);
}

observeFs("mkdir", makeFolder);
observeFs("mkdtemp", () => (failed, path) => failed || madeFolder(absolute(path)));
observeFs("open", open);
observeFs("close", ([descriptor]) => close(descriptor));
observeFs("writeFile", ([target, , options]) => write(target, !parseFlags(options?.flag).appends));
for (const name of ["appendFile", "truncate", "utimes", "lutimes", "unlink"])
  observeFs(name, ([target]) => write(target, false));
for (const name of ["write", "writev", "ftruncate", "futimes"]) observeFs(name, ([descriptor]) => writeTo(descriptor));
for (const name of ["link", "symlink"]) observeFs(name, ([, target]) => write(target, true));
for (const name of ["copyFile", "cp"]) observeFs(name, transfer(false));
for (const name of ["rm", "rmdir"]) observeFs(name, remove);
observeFs("rename", transfer(true));
observe(process, "reallyExit", flush);

module.exports = { flush };
