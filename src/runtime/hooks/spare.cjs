// The hook's part in a warm spare. It evaluates the project's leading imports, compiles its other imports without running
// them, and waits before the entry point. src/runtime/spare.ts is the other end.
const fs = require("node:fs");
const Module = require("node:module");
const { dirname, isAbsolute, join, resolve, sep } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const v8 = require("node:v8");
const { changedDependency, dependOn, watchEffects } = require("./effects.cjs");
const { fileAt, importsFrom, isModule, packageOf } = require("./imports.cjs");
const { guarded } = require("./wrap.cjs");

// Taken now, before a package can replace them.
const { readSync, writeSync } = fs;
const { setImmediate } = globalThis;
const exit = process.reallyExit.bind(process);

const CHECK_CODE = "c";
const isInstalledCode = (path) => /(\.[cm]?js|package\.json)$/.test(path) && path.includes(`${sep}node_modules${sep}`);

/** Where to put files of our own. reloaderoo removes it. */
let scratch;

const tell = (...fields) => writeSync(1, `\x1ereloaderoo\t${fields.join("\t").replaceAll("\n", " ")}\n`);

function end(...fields) {
  tell(...fields);
  exit(1);
}

/** Blocks until reloaderoo sends a byte, so that nothing that the packages have queued runs meanwhile. */
function nextCommand() {
  const byte = Buffer.alloc(1);
  const readByte = () => {
    try {
      return readSync(0, byte);
    } catch (error) {
      if (error.code === "EINTR") return readByte();
      if (error.code !== "EAGAIN") return 0;
      process.stdin._handle.setBlocking(true);
      const count = readByte();
      process.stdin._handle.setBlocking(false);
      return count;
    }
  };
  return guarded(readByte) ? String.fromCharCode(byte[0]) : exit(1);
}

/** Tells of every script before it runs, ES modules included, which nothing else in Node lists. */
function watchScripts(listener) {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.post("Debugger.enable");
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (isAbsolute(file) && ![__dirname, scratch].some((own) => file.startsWith(own))) listener(file);
  });
  return () => session.disconnect();
}

/** A module that stands for the project's file `from`, so that imports resolve as there. The file is not loaded. */
function standIn(from, parent) {
  const module = Object.assign(new Module(from, parent), {
    filename: from,
    paths: Module._nodeModulePaths(dirname(from)),
  });
  // The marker keeps it out of the list of scripts.
  module._compile("module.import = (specifier) => import(specifier);\n//# sourceURL=stand-in", from);
  return module;
}

/** Resolves, compiles and links an import without evaluating it: the import before it throws. */
async function link({ specifier, folder }) {
  const dir = guarded(() => fs.mkdtempSync(join(scratch, "link-")));
  const file = join(dir, "link.mjs");
  guarded(() => {
    fs.symlinkSync(folder, join(dir, "node_modules"), "junction");
    fs.writeFileSync(
      file,
      `import "data:text/javascript,throw 0//${dir.slice(-6)}"; import ${JSON.stringify(specifier)};`,
    );
  });
  await import(pathToFileURL(file)).catch(() => {});
  guarded(() => fs.rmSync(dir, { recursive: true }));
}

/** Starts tsx and its compiler, which Node would do only once the entry point is due. */
async function startLoaders(loaders, entry) {
  for (const specifier of loaders) await standIn(resolve("noop.js")).import(specifier);
  const sample = join(scratch, `sample-${process.pid}.${isModule(entry) ? "mts" : "cts"}`);
  fs.writeFileSync(sample, `export const started: number = ${Date.now()};`);
  try {
    await (isModule(entry) ? import(pathToFileURL(sample)) : require(sample));
  } catch {
    // A loader for the other module system only.
  } finally {
    fs.rmSync(sample);
  }
}

const keyOf = ({ specifier, isRequire, folder }) => `${isRequire} ${folder} ${specifier}`;

/** Why the project, as it is now, would not begin with `evaluated` and statically import all of `linked`. */
function mismatch(imports, evaluated, linked) {
  const [leading, others] = [evaluated.map(keyOf), new Set(linked.map(keyOf))];
  const done = new Set();
  for (const each of imports) {
    if (leading.length + others.size === 0) break;
    if (each.isBuiltIn || done.has(keyOf(each))) continue;
    if (leading.length > 0 && (!each.isLeading || leading.shift() !== keyOf(each)))
      return "the leading imports changed";
    done.add(keyOf(each));
    others.delete(keyOf(each));
  }
  return leading.length + others.size > 0 ? "an import was removed" : undefined;
}

/** `skip` names the packages and specifiers that must not be evaluated. `run` starts the entry point. */
function prepare(skip, run) {
  const flags = process.execArgv.flatMap((flag) => (flag.startsWith("--import=") ? ["--import", flag.slice(9)] : flag));
  const loaders = flags.filter((_, index) => flags[index - 1] === "--import");
  const usesTsx = flags.some((flag) => /(^|[\\/=])tsx([\\/]|$)/.test(flag));
  const readImports = () => {
    const entry = fileAt(process.argv[1]);
    return entry ? importsFrom(entry, usesTsx) : [];
  };
  const entry = guarded(fileAt, process.argv[1]) ?? process.argv[1];
  const all = guarded(() => [...readImports()]) ?? [];
  const packages = all.filter(
    (each, at) => !each.isBuiltIn && all.findIndex((other) => keyOf(other) === keyOf(each)) === at,
  );
  const stop = packages.findIndex(
    (each) => !each.isLeading || skip.includes(each.name) || skip.includes(each.specifier),
  );
  const evaluated = packages.slice(0, stop < 0 ? undefined : stop);
  const linked = packages.slice(evaluated.length).filter(({ isRequire }) => !isRequire);

  /** The leading import that is being loaded. */
  let current;
  let mayRun = false;
  const refuse = (reason) => end("refused", current.specifier, reason);
  function onScript(file) {
    guarded(dependOn, file);
    const name = packageOf(file);
    if (current && (!name || skip.includes(name))) refuse(`it loads ${name ?? file}`);
  }

  async function load() {
    if (loaders.length > 0) await startLoaders(loaders, entry);
    // Node remembers each package.json that it has looked for.
    for (const { from } of packages)
      for (let dir = dirname(from); dir !== dirname(dir); dir = dirname(dir))
        guarded(dependOn, join(dir, "package.json"));
    const stopWatchingScripts = watchScripts(onScript);
    // Compiled now, while nobody waits, instead of at each function's first call.
    v8.setFlagsFromString("--no-lazy");
    // As in a cold start, all is linked before any package can patch a built-in module.
    for (const { specifier } of all.filter((each) => each.isBuiltIn && !each.isRequire))
      await import(specifier).catch(() => {});
    for (const each of [...evaluated, ...linked].filter(({ isRequire }) => !isRequire)) {
      current = evaluated.includes(each) ? each : undefined;
      await link(each);
    }
    const main =
      evaluated[0]?.isRequire && !guarded(isModule, entry)
        ? Object.assign(standIn(entry, null), { id: "." })
        : undefined;
    if (main) process.mainModule = main;
    const stopWatchingEffects = watchEffects(refuse);
    for (current of evaluated) {
      const importer = main && current.from === entry ? main : standIn(current.from, main);
      try {
        if (current.isRequire) importer.require(current.specifier);
        else await importer.import(current.specifier);
      } catch (error) {
        refuse(`it failed to load: ${String(error?.message).split("\n")[0]}`);
      }
    }
    stopWatchingEffects();
    stopWatchingScripts();
    v8.setFlagsFromString("--lazy");
    tell("ready");
    let early;
    while (nextCommand() === CHECK_CODE) early = guarded(() => ({ changed: changedDependency(isInstalledCode) }));
    const reason = guarded(() => {
      const changed = early?.changed ?? changedDependency((path) => !early || !isInstalledCode(path));
      return (changed && `${changed} changed`) ?? mismatch(readImports(), evaluated, linked) ?? "";
    });
    if (reason !== "") end("cold", reason ?? "the project's imports could not be read");
    tell("go");
    mayRun = true;
  }

  // With only requires, `load` never awaits, and the entry point follows in the same tick, as in a cold start. Otherwise
  // it gets a turn of its own, so that an exception in it is uncaught, as it would be.
  const loading = load();
  if (mayRun) run();
  else
    loading.then(
      () => setImmediate(run),
      () => exit(1),
    );
}

function attach(folder, skip) {
  scratch = fs.realpathSync(folder);
  const { runMain } = Module;
  Module.runMain = (...words) => {
    Module.runMain = runMain;
    prepare(skip, () => runMain(...words));
  };
}

module.exports = { attach };
