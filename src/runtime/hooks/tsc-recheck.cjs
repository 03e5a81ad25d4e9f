// Takes a build without errors to the next by checking and emitting only the files that an edit can affect. It stands
// in for TypeScript's builder program, which misses some changes of a file's shape and may word errors differently.
const fs = require("node:fs");

/** Declarations lose what lies behind these words, and importers can still depend on it. */
const HIDES_TYPES = /\b(any|private|namespace)\b/;
/** A checker keeps every version of a file that it has seen. */
const MAX_CHECKER_USES = 200;

/** Nothing but its importers can see it. */
const isPlainModule = (file) =>
  /\.[cm]?tsx?$/.test(file.fileName) &&
  !file.isDeclarationFile &&
  file.externalModuleIndicator !== undefined &&
  file.moduleAugmentations.length === 0;

/** How a module is imported decides how it is resolved, which TypeScript does not compare when it reuses a program. */
const importsOf = (file) =>
  JSON.stringify([
    [...file.imports, ...file.moduleAugmentations].map(({ text, parent }) => [text, parent?.kind]),
    file.text.match(/resolution-mode.*/g),
    [...file.referencedFiles, ...file.typeReferenceDirectives, ...file.libReferenceDirectives].map((to) => to.fileName),
  ]);

/** An enum in another file can be computed from a constant whose declaration says only `number` or `string`. */
const constantsOf = (file) =>
  file.statements
    .flatMap((statement) => statement.declarationList?.declarations ?? [])
    .filter(({ initializer: is }) => is && !(is.properties || is.elements || is.arguments || is.body))
    .map(({ pos, end }) => file.text.slice(pos, end));

/** All that importers can tell of a file. Undefined when its declarations do not say. */
function shapeOf(program, file) {
  if (program.getCompilerOptions().stripInternal) return undefined;
  let text;
  const keep = (_name, declarations) => {
    text = declarations;
  };
  const { diagnostics } = program.emit(file, keep, undefined, true, undefined, true);
  return diagnostics.length > 0 || !text || HIDES_TYPES.test(text)
    ? undefined
    : [text, ...constantsOf(file)].join("\0");
}

function importersIn(program) {
  const checker = program.getTypeChecker();
  const importers = new Map();
  for (const file of program.getSourceFiles()) {
    for (const specifier of [...file.imports, ...file.moduleAugmentations]) {
      // The import that JSX or `importHelpers` implies has no place in the text, and is taken to reach every file.
      const targets =
        specifier.pos < 0
          ? program.getSourceFiles()
          : (checker.getSymbolAtLocation(specifier)?.declarations ?? []).map(fileOf);
      for (const { fileName } of targets)
        importers.set(fileName, (importers.get(fileName) ?? new Set()).add(file.fileName));
    }
  }
  return importers;
}

const fileOf = (node) => (node.parent ? fileOf(node.parent) : node);

function holds(path, text) {
  try {
    return fs.readFileSync(path).equals(Buffer.from(text));
  } catch {
    return false;
  }
}

class CleanBuild {
  /** `outputs` holds the text of each file that the full pass wrote. */
  constructor(program, outputs) {
    this.program = program;
    this.outputs = outputs;
    this.shapes = new Map();
    this.importers = importersIn(program);
    this.checkerUses = 0;
    this.lastEdit = undefined;
  }

  changedIn(program) {
    // A package that is installed twice has new stand-ins for its files in each program.
    return program
      .getSourceFiles()
      .filter((file) => !file.redirectInfo && file !== this.program.getSourceFile(file.fileName));
  }

  hasStructureOf(program) {
    return this.changedIn(program).every((file) => {
      const old = this.program.getSourceFile(file.fileName);
      return old && importsOf(old) === importsOf(file);
    });
  }

  /** Every file that imports one of `files`, directly or not. */
  importersOf(files) {
    const names = new Set(files.flatMap(({ fileName }) => [...(this.importers.get(fileName) ?? [])]));
    for (const name of names) for (const importer of this.importers.get(name) ?? []) names.add(importer);
    return [...names];
  }

  /**
   * Most of a check goes into the types of libraries, which the last checker has worked out already. It can take an
   * edited file as one more file, provided that nothing which the file uses leads back to its old version. The checker
   * would also keep the errors that a `@ts-` comment had hidden.
   */
  checkerFor(program) {
    const isSeparate = (file) =>
      (this.shapes.get(file.fileName) !== undefined || !this.importers.has(file.fileName)) &&
      ![file, this.program.getSourceFile(file.fileName)].some(({ text }) => text.includes("@ts-")) &&
      this.importersOf([file]).every((name) => name !== file.fileName && isPlainModule(program.getSourceFile(name)));
    const isUsable = this.checkerUses < MAX_CHECKER_USES && !program.getCompilerOptions().stableTypeOrdering;
    return isUsable && this.changedIn(program).every(isSeparate) ? this.program.getTypeChecker() : undefined;
  }

  /** Whether `program` differs only by edits that its importers alone can see. */
  canAdvanceTo(program) {
    const isPlainEdit = (file) => isPlainModule(file) && isPlainModule(this.program.getSourceFile(file.fileName));
    return this.hasStructureOf(program) && this.changedIn(program).every(isPlainEdit);
  }

  /** Moves on to `program`, unless it has errors or the edit reaches further than its checker can follow. Says whether it did. */
  advanceTo(program) {
    const changed = this.changedIn(program);
    const hasOldChecker = program.getTypeChecker() === this.program.getTypeChecker();
    const uses = hasOldChecker ? this.checkerUses + changed.length : 0;
    // What a failed attempt leaves in a checker would show in the next.
    if (hasOldChecker) this.checkerUses = MAX_CHECKER_USES;
    if (program.getConfigFileParsingDiagnostics().length + program.getOptionsDiagnostics().length > 0) return false;
    const outputs = new Map(this.outputs);
    const keep = (path, text, hasMark) => outputs.set(path, (hasMark ? "\uFEFF" : "") + text);
    const compiles = (file) =>
      isPlainModule(file) &&
      program.getSyntacticDiagnostics(file).length === 0 &&
      program.getSemanticDiagnostics(file).length === 0 &&
      program.emit(file, keep).diagnostics.length === 0;
    if (!changed.every(compiles)) return false;

    const keepsShape = (file) => {
      const before = this.shapes.get(file.fileName);
      return !this.importers.has(file.fileName) || (before !== undefined && before === shapeOf(program, file));
    };
    if (!changed.every(keepsShape)) {
      const importers = this.importersOf(changed).map((name) => program.getSourceFile(name));
      if (hasOldChecker || !importers.every((file) => changed.includes(file) || compiles(file))) return false;
      for (const { fileName } of [...changed, ...importers]) this.shapes.delete(fileName);
    }
    if (program.getGlobalDiagnostics().length > 0) return false;
    Object.assign(this, { program, outputs, checkerUses: uses, lastEdit: changed[0]?.fileName ?? this.lastEdit });
    return true;
  }

  /** Writes each output that is not on disk as it should be. Says whether all could be written. */
  restoreOutputs(host) {
    let failures = 0;
    for (const [path, text] of this.outputs)
      if (!holds(path, text)) host.writeFile(path, text, false, () => failures++);
    return failures === 0;
  }

  /** A shape has to be taken before the edit that it is compared with. Says whether one was still missing. */
  prepareOneFile() {
    const file = this.program
      .getSourceFiles()
      .find((each) => !this.shapes.has(each.fileName) && this.importers.has(each.fileName) && isPlainModule(each));
    if (file) this.shapes.set(file.fileName, shapeOf(this.program, file));
    return file !== undefined;
  }

  /** The file that was edited last, or else the longest. */
  likelyEdit() {
    const modules = this.program.getSourceFiles().filter(isPlainModule);
    return this.lastEdit ?? modules.sort((a, b) => b.text.length - a.text.length)[0]?.fileName;
  }
}

module.exports = { CleanBuild };
