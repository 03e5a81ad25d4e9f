// Runs tsc's own command line again and again in one process. Flags, messages and exit codes are therefore its own. What
// is added is a cache of parsed files, and the short cut of tsc-recheck.cjs.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const { dirname } = require("node:path");
const { compileFunction } = require("node:vm");
const { CleanBuild } = require("./tsc-recheck.cjs");

const LAST_STATEMENT = /^(ts\.)?executeCommandLine\((ts\.)?sys, (ts\.)?noop, (ts\.)?sys\.args\);/m;
const REPLACED = ["createProgram", "createSourceFile", "createTypeChecker", "emitFilesAndReportErrorsAndGetExitStatus"];
/** These keep state in the process, or report on it. */
const UNSUPPORTED = ["watch", "diagnostics", "extendedDiagnostics", "generateTrace", "generateCpuProfile"];
/** With these, what is written or printed depends on a pass over the whole program. */
const NEED_FULL_PASS = [
  ...["declaration", "composite", "incremental", "out", "outFile", "tscBuild"],
  ...["listFiles", "listFilesOnly", "listEmittedFiles", "explainFiles", "traceResolution"],
];
const LOOKUPS = ["fileExists", "directoryExists", "realpath", "getDirectories", "readFile"];
const COMPLETELY_REUSED = 2;
/** The coarsest clock of a file system. A file that is younger could change again and keep its times. */
const SETTLED_AFTER_MS = 2000;

function statOf(path) {
  try {
    return fs.statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

const isSameFile = (a, b) => a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;

/** Evaluates tsc without its last statement, and gives access to its functions. Before 5.0 they are in a namespace. */
function load(script) {
  const text = fs.readFileSync(script, "utf8");
  const last = LAST_STATEMENT.exec(text);
  if (!last || /\bts-patch\b/.test(text.slice(0, 1000))) throw new Error(`${script} is not the tsc that was released`);
  const accessors = REPLACED.map((name) => `get ${name}() { return ${name}; }, set ${name}(to) { ${name} = to; }`);
  const exported = last[1] ? "ts" : `{ sys, executeCommandLine, bindSourceFile, ${accessors} }`;
  const body = `${text.slice(0, last.index)}return ${exported};`;
  const scope = { require: createRequire(script), module: {}, __filename: script, __dirname: dirname(script) };
  return compileFunction(body, Object.keys(scope), { filename: script })(...Object.values(scope));
}

function cacheReads(sys) {
  const { readFile } = sys;
  const texts = new Map();
  sys.readFile = (path) => {
    const stats = statOf(path);
    const known = texts.get(path);
    if (stats && known && isSameFile(stats, known.stats)) return known.text;
    const isSettled = stats && Date.now() - stats.ctimeMs > SETTLED_AFTER_MS;
    const text = readFile(path);
    if (isSettled) texts.set(path, { stats, text });
    else texts.delete(path);
    return text;
  };
}

/** Gives a function that runs an action and returns, with its result, a test that module resolution would find the same. */
function observeLookups(sys) {
  let answers;
  const originals = { ...sys };
  const ask = (name, path) => String(originals[name](path));
  for (const name of LOOKUPS)
    sys[name] = (path) => {
      const answer = originals[name](path);
      if (name !== "readFile" || path.endsWith(".json")) answers?.set(name + path, [name, path, String(answer)]);
      return answer;
    };
  return (action) => {
    answers = new Map();
    const result = action();
    const all = [...answers.values()];
    answers = undefined;
    return [result, () => all.every(([name, path, answer]) => ask(name, path) === answer)];
  };
}

/** Keeps each project's parsed files, which the binder has annotated for its options, from one program to the next. */
function cacheSourceFiles(ts) {
  const { createProgram, createSourceFile } = ts;
  const projects = new Map();
  let current;
  ts.createSourceFile = (name, text, settings, ...rest) => {
    if (!current) return createSourceFile(name, text, settings, ...rest);
    const key = `${settings.languageVersion ?? settings} ${settings.impliedNodeFormat}`;
    let entry = current.before.get(name);
    // A checker marks a private member as used on the file's own symbol, even for a use in another file.
    const isMarked = current.reportsUnused && entry?.file.isDeclarationFile === false && text.includes("private");
    if (entry?.key !== key || entry.file.text !== text || isMarked)
      entry = { key, file: createSourceFile(name, text, settings, ...rest) };
    // Before 5.3 a program leaves these on the file, and the next would trust them.
    else if (current.isFresh && entry.file.resolvedModules) entry.file.resolvedModules = undefined;
    current.files.set(name, entry);
    return entry.file;
  };
  return {
    createProgram(input) {
      const key = JSON.stringify(input.options);
      const last = projects.get(input.options.configFilePath);
      const [before, isFresh] = [last?.key === key ? last.files : new Map(), !input.oldProgram];
      current = { before, files: new Map(), isFresh, reportsUnused: isFresh && input.options.noUnusedLocals };
      const program = createProgram(input);
      // An attempt at reuse may give up part-way, and then goes on to load every file.
      projects.set(input.options.configFilePath, { key, files: current.files });
      current = undefined;
      return program;
    },
    forget(name) {
      for (const { files } of projects.values()) files.delete(name);
    },
  };
}

function loadCompiler(script, args) {
  const loaded = statOf(script);
  const ts = load(script);
  const { sys, createTypeChecker, emitFilesAndReportErrorsAndGetExitStatus: fullPass } = ts;
  const isSolution = /^--?b(uild)?$/i.test(args[0] ?? "");
  cacheReads(sys);
  const withLookups = observeLookups(sys);
  const sourceFiles = cacheSourceFiles(ts);

  /** The run under way: `{ isDry, output, written, code }`. */
  let run;
  /** The last program, if the short cut applies to it: `{ program, input, key, resolvesTheSame, isReused }`. */
  let last;
  /** The last run without errors, while the program has the structure that it had then. */
  let clean;

  sys.write = (text) => {
    run.output += text;
  };
  sys.exit = (code) => {
    run.code = code ?? 0;
    throw run;
  };
  for (const name of ["writeFile", "createDirectory", "deleteFile", "setModifiedTime"]) {
    const original = sys[name];
    sys[name] = (path, ...rest) => {
      if (name === "writeFile") run.written.set(path, (rest[1] ? "\uFEFF" : "") + rest[0]);
      if (!run.isDry) original(path, ...rest);
    };
  }

  function createFresh(input, key) {
    const [program, resolvesTheSame] = withLookups(() => sourceFiles.createProgram(input));
    last = { program, input, key, resolvesTheSame, isReused: false };
    return program;
  }

  /** Makes the next program with the last one's resolutions. Says whether all of them still held. */
  function reuse(input) {
    const program = sourceFiles.createProgram({ ...input, oldProgram: last.program });
    last = { ...last, program, input, isReused: true };
    return program.structureIsReused === COMPLETELY_REUSED;
  }

  ts.createProgram = (input) => {
    const { options, rootNames, projectReferences } = input;
    const unsupported = UNSUPPORTED.find((name) => options[name]);
    if (unsupported) throw new Error(`The option ${unsupported} needs a process of its own`);
    if (isSolution || projectReferences?.length || NEED_FULL_PASS.some((name) => options[name])) {
      last = clean = undefined;
      return sourceFiles.createProgram(input);
    }
    const key = JSON.stringify([options, rootNames]);
    if (clean && last.key === key && last.resolvesTheSame() && reuse(input)) return last.program;
    clean = undefined;
    return createFresh(input, key);
  };

  function takeShortCut() {
    const { program, input } = last;
    if (!clean.canAdvanceTo(program)) return false;
    const checker = clean.checkerFor(program);
    if (checker) {
      for (const file of clean.changedIn(program)) ts.bindSourceFile(file, input.options);
      ts.createTypeChecker = () => checker;
      program.getTypeChecker();
      ts.createTypeChecker = createTypeChecker;
    }
    const hasAdvanced =
      clean.advanceTo(program) ||
      (checker && reuse(input) && clean.canAdvanceTo(last.program) && clean.advanceTo(last.program));
    return hasAdvanced && (run.isDry || clean.restoreOutputs(input.host));
  }

  ts.emitFilesAndReportErrorsAndGetExitStatus = (program, ...rest) => {
    if (program !== last?.program) return fullPass(program, ...rest);
    if (last.isReused) {
      if (takeShortCut()) return 0;
      // The wording of an error can depend on what was checked before it, so errors come from a pass like tsc's own.
      createFresh(last.input, last.key);
    }
    const code = fullPass(last.program, ...rest);
    if (code === 0) clean = new CleanBuild(last.program, run.written);
    else if (!clean?.hasStructureOf(last.program)) clean = undefined;
    return code;
  };

  function execute({ isDry }) {
    const now = statOf(script);
    if (!now || !isSameFile(now, loaded)) throw new Error("Another TypeScript has been installed");
    run = { isDry, output: "", written: new Map(), code: 0 };
    try {
      // A solution that is up to date would load nothing.
      ts.executeCommandLine(sys, () => {}, isDry && isSolution ? [...args, "--force"] : args);
    } catch (thrown) {
      if (thrown !== run) throw thrown;
    }
    return { code: run.code, output: run.output };
  }

  const isClean = () => clean !== undefined && clean.program === last.program;
  return {
    run: execute,
    /** Does a little of what the next build would need. Says whether there was anything. */
    prepareOneFile: () => isClean() && clean.prepareOneFile(),
    /** Goes through a build after an edit, writing nothing. Says whether it could. */
    rehearse() {
      const name = isClean() && clean.likelyEdit();
      if (!name) return false;
      sourceFiles.forget(name);
      return execute({ isDry: true }).code === 0;
    },
  };
}

module.exports = { loadCompiler };
