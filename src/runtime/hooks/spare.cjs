// The hook's part for --warm. In a spare it loads the dependencies and waits before the entry point;
// in any server it later says what was imported. It must leave no trace that the server could see.
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

/** The first group is an import that binds nothing. */
const SPECIFIER =
  /(?:(\bimport\s*|(?:^|;)\s*require\s*\(\s*)|\bfrom\s*|\b(?:import|require)\s*\(\s*)["']([@\w][^"'\s:]*)["']/gm;
const IN_PACKAGE = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;
const packageOf = (file) => IN_PACKAGE.exec(file)?.[1].replace("\\", "/");
const isProject = (file) => !packageOf(file) && path.dirname(file) !== __dirname;

/** Tells of every script, ES modules included, which nothing else in Node lists. */
function watchScripts(listener) {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url, scriptId } }) => {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (path.isAbsolute(file)) listener(file, scriptId);
  });
  session.post("Debugger.enable");
  return session;
}

function packageFolder(name, from) {
  const candidates = Module._nodeModulePaths(from).map((folder) => path.join(folder, name));
  const found = candidates.find((folder) => fs.existsSync(folder));
  return found && fs.realpathSync(found);
}

/** Whether a package is installed, and so is all that it depends on: none of it is a link to code being edited. */
function isThirdParty(folder, seen = new Set()) {
  if (!folder || seen.has(folder)) return true;
  if (!packageOf(folder)) return false;
  seen.add(folder);
  const manifest = path.join(folder, "package.json");
  const { dependencies, peerDependencies } = fs.existsSync(manifest)
    ? JSON.parse(fs.readFileSync(manifest, "utf8"))
    : {};
  return Object.keys({ ...dependencies, ...peerDependencies }).every((name) =>
    isThirdParty(packageFolder(name, folder), seen),
  );
}

function report(environmentAtStart) {
  const own = new Map();
  const files = new Set(Object.keys(require.cache).filter(packageOf));
  const session = watchScripts((file, id) => (isProject(file) ? own.set(file, id) : files.add(file)));
  const loaded = new Set([...files].map(packageOf));
  const imports = new Map();
  for (const [file, scriptId] of own) {
    session.post("Debugger.getScriptSource", { scriptId }, (_error, result) => {
      for (const [syntax, bindsNothing, specifier] of result?.scriptSource.matchAll(SPECIFIER) ?? []) {
        const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
        const isRequire = /^[;\s]*require/.test(syntax);
        const key = `${isRequire} ${specifier}`;
        if (imports.has(key) || !loaded.has(name)) continue;
        imports.set(key, {
          package: name,
          specifier,
          from: file,
          require: isRequire,
          forEffect: bindsNothing !== undefined,
        });
      }
    });
  }
  session.disconnect();
  const seen = new Set();
  return {
    imports: [...imports.values()].filter((each) => {
      const folder = packageFolder(each.package, path.dirname(each.from));
      return folder && (isThirdParty(folder, seen) || seen.clear());
    }),
    files: [...files],
    packages: [...loaded].filter(Boolean),
    changedVariables: Object.keys({ ...process.env, ...environmentAtStart }).filter(
      (name) => process.env[name] !== environmentAtStart[name],
    ),
    folders: [...new Set([...own.keys()].map((file) => path.dirname(file)))],
    commonJs: Boolean(require.main),
  };
}

/** Resolves as the project's file would, without loading that file. */
function load({ specifier, from, require: isRequire }) {
  if (isRequire) return Module.createRequire(from)(specifier);
  const standIn = new Module(from);
  // The marker keeps it out of the list of scripts.
  standIn._compile("module.exports = (specifier) => import(specifier);\n//# sourceURL=stand-in", from);
  return standIn.exports(specifier);
}

/** Starts tsx and its compiler, which Node would do only once the entry point is due. */
async function startLoaders(commonJs) {
  const flags = process.execArgv.flatMap((flag) => (flag.startsWith("--import=") ? ["--import", flag.slice(9)] : flag));
  const loaders = flags.filter((_, index) => flags[index - 1] === "--import");
  for (const specifier of loaders) await load({ specifier, from: path.resolve("noop.js") });
  if (loaders.length === 0) return;
  const sample = path.join(__dirname, `sample-${process.pid}.${commonJs ? "cts" : "mts"}`);
  fs.writeFileSync(sample, `export const started: number = ${Date.now()};`);
  try {
    await (commonJs ? require(sample) : import(pathToFileURL(sample)));
  } catch {
    // A loader for the other module system only.
  } finally {
    fs.rmSync(sample);
  }
}

/** Gives the files that were loaded, or the first package that must not be loaded early. */
async function preload({ imports, files: seenBefore, skip, changedVariables, commonJs }) {
  await startLoaders(commonJs);
  const files = new Set();
  const expected = new Set(seenBefore);
  const environment = process.env;
  let objection;
  const notice = (file) => {
    if (files.has(file)) return;
    files.add(file);
    if (isProject(file)) objection ??= `it loads ${file}`;
    else if (skip.includes(packageOf(file))) objection ??= `it loads ${packageOf(file)}`;
    else if (!expected.has(file)) objection ??= "the server did not load it";
  };
  // The inspector does not see JSON files and native add-ons.
  const noticeRequired = () => Object.keys(require.cache).forEach(notice);
  const session = watchScripts(notice);
  noticeRequired();
  objection = undefined;
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (source, file, ...rest) {
    if (!isProject(file) || source.endsWith("=stand-in")) return compile.call(this, source, file, ...rest);
    objection ??= `it loads ${file}`;
    throw new Error(objection);
  };
  const get = (target, name) => {
    if (changedVariables.includes(name)) objection ??= `it reads ${name}, which the server sets`;
    return target[name];
  };
  if (changedVariables.length > 0)
    process.env = new Proxy(environment, { get, set: (target, name, value) => Reflect.set(target, name, value) });
  const before = JSON.stringify(environment);
  // Compiled now, while nobody waits, instead of at each function's first call.
  require("node:v8").setFlagsFromString("--no-lazy");
  for (const each of imports) {
    try {
      await load(each);
    } catch (error) {
      objection ??= `it failed to load: ${error.message.split("\n")[0]}`;
    }
    noticeRequired();
    if (JSON.stringify(environment) !== before) objection ??= "it changes the environment";
    if (objection) return { offender: each.specifier, objection };
  }
  require("node:v8").setFlagsFromString("--lazy");
  process.env = environment;
  Module.prototype._compile = compile;
  session.disconnect();
  return { files: [...files].filter(packageOf) };
}

function attach({ address, isSpare }) {
  const environmentAtStart = { ...process.env };
  const { runMain } = Module;
  let run;
  const socket = require("node:net").connect(address);
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  const commands = {
    load: (order) => preload(order).then(send, () => process.exit(1)),
    go() {
      socket.unref();
      // In a turn of its own, so that an exception in the entry point is uncaught, as it would be.
      setImmediate(run);
      run = undefined;
    },
    report() {
      try {
        send(report(environmentAtStart));
      } catch {
        // A Node with no inspector: its reloads stay cold.
      }
      socket.end();
    },
  };
  let unread = "";
  socket.setEncoding("utf8").on("error", () => {});
  socket.on("close", () => run && process.exit(1));
  socket.on("data", (text) => {
    const lines = (unread + text).split("\n");
    unread = lines.pop();
    for (const order of lines.map((line) => JSON.parse(line))) commands[order.command](order);
  });
  if (!isSpare) socket.unref();
  else {
    Module.runMain = (...words) => {
      Module.runMain = runMain;
      run = () => runMain(...words);
    };
  }
}

module.exports = { attach };
