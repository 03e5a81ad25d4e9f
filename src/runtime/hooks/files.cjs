// The hook's part that tracks files. Here are the reads, and the stdio that decides when they must be in the log.
const fs = require("node:fs");
const Module = require("node:module");
const { isAbsolute, join, resolve } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { flush } = require("./changes.cjs");
const { absolute, inputArrived, isTracked, list, missing, read, role, walk } = require("./report.cjs");
const { FORMS, guarded, observe, observeFs, replace } = require("./wrap.cjs");

const STDIN = 0;

function probe([target]) {
  const path = absolute(target);
  return isTracked(path) ? (failed, result) => (failed || !result) && missing(path) : undefined;
}

function listing([target, options]) {
  const path = absolute(target);
  list(path);
  if (options?.recursive && isTracked(path)) for (const name of walk(path).folders) list(join(path, name));
}

/** `require` looks for files without `fs`, so an optional file that is not there would go unnoticed. */
function findModule([request, folders]) {
  if (!request.startsWith(".") && !isAbsolute(request)) return undefined;
  return (_failed, found) => {
    if (found) return;
    const path = resolve(folders?.[0] ?? "", request);
    for (const each of path.endsWith(".json") ? [path] : [path, `${path}.json`]) missing(each);
  };
}

function onInput(failed, result) {
  if (!failed && (result?.length ?? result) > 0) inputArrived();
}

const readInput = (source) => (source === STDIN && isMainThread ? onInput : undefined);

/** Written out, because a tool may read thousands of files before the general wrapper has been optimised. */
function observeReadFile(owner, name) {
  replace(
    owner,
    name,
    (original) =>
      function (...args) {
        if (args[0] === STDIN && isMainThread && owner === fs) return FORMS.sync(original, this, args, onInput);
        guarded(read, args[0]);
        return original.apply(this, args);
      },
  );
}

/** Waits for the process to ask for the stream, because creating it changes the descriptor's mode. */
function whenCreated(name, action) {
  const property = Object.getOwnPropertyDescriptor(process, name);
  let created = false;
  observe(property, "get", () => (_failed, stream) => {
    if (!created) action(stream);
    created = true;
  });
  Object.defineProperty(process, name, property);
}

if (role === "server") {
  // Both module loaders read through `readFile` or `open`.
  observeReadFile(fs, "readFileSync");
  observe(fs, "readFile", (args) => readInput(args[0]) ?? read(args[0]), "callback");
  observeReadFile(fs.promises, "readFile");
  observe(fs, "openAsBlob", ([target]) => read(target));
  observe(process, "loadEnvFile", ([target = ".env"]) => read(target));
  observe(process, "dlopen", ([, target]) => read(target.replace(/^\\\\\?\\/, "")));
  observe(Module, "_findPath", findModule);
  observe(fs, "existsSync", probe);
  for (const name of ["stat", "lstat", "access"]) observeFs(name, probe);
  for (const name of ["readdir", "opendir"]) observeFs(name, listing);
  const port = process.env.RELOADEROO_HOOK_PORT;
  if (port) {
    // An HTTP server is the process that listens on the port, and it answers through sockets.
    const { Server, Socket } = require("node:net");
    for (const name of ["_write", "_writev"]) observe(Socket.prototype, name, flush);
    observe(Server.prototype, "listen", ([first]) => String(first?.port ?? first) === port && inputArrived());
  } else if (isMainThread) {
    whenCreated("stdout", (stream) => {
      for (const name of ["_write", "_writev"]) observe(stream, name, flush);
    });
    // Last, so that a process whose set-up failed never reports input.
    observeFs("read", (args) => readInput(args[0]));
    whenCreated("stdin", (stream) => observe(stream, "push", ([chunk]) => onInput(false, chunk)));
  }
}
