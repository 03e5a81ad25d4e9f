// Reads the imports at the top of the project's files, to learn what runs before any of the project's own code.
const { existsSync, readFileSync, realpathSync, statSync } = require("node:fs");
const { _nodeModulePaths, builtinModules } = require("node:module");
const { dirname, join, resolve } = require("node:path");

const IN_PACKAGE = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;
const packageOf = (file) => IN_PACKAGE.exec(file)?.[1].replace("\\", "/");

const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//.source;
const SPECIFIER = /["'](?<specifier>[^"'\\\n]+)["']/.source;
/** A statement ends at a semicolon, or at a line's end if the next line cannot continue it. */
const END = `(?:\\s*;|[ \\t]*(?=(?:${COMMENT})?(?:\\s*$|\\r?\\n\\s*(?:[\\w$"']|/[/*]))))`;
const sticky = (...patterns) => new RegExp(patterns.map((each) => each.source ?? each).join(""), "y");

/** What cannot affect a package: comments, directives, and the helpers and exports that tsc puts above its requires. */
const INERT_PARTS = [
  /\s|#!.*|["']use strict["'];?|export \{\};/.source,
  COMMENT,
  /var __\w+ = \(this && this\.__\w+\) \|\| [\s\S]*?\n\}[()]*;/.source,
  /Object\.defineProperty\(exports, "__esModule", \{ value: true \}\);/.source,
  /(?:exports\.[\w$]+ = )+(?:void 0|[\w$]+);/.source,
];
const INERT = sticky(`(?:${INERT_PARTS.join("|")})*`);
const IMPORT = sticky(
  `(?<keyword>import|export(?=\\s*(?:type\\s*)?[*{]))\\b\\s*(?:(?<names>(?:[\\w$\\s,{}*]|${COMMENT})+?)from\\s*)?`,
  SPECIFIER,
  END,
);
const REQUIRE = sticky(
  /(?:(?:const|let|var)\s+[\w$\s,:{}]+=\s*)?(?:__import\w+\()?require\(/,
  SPECIFIER,
  /\)\)?(?:\.[\w$]+)*/,
  END,
);

const isTypeScript = (file) => /\.[cm]?tsx?$/.test(file);
const isFile = (path) => statSync(path, { throwIfNoEntry: false })?.isFile();

/** TypeScript drops an import that only gives types. One that is called, constructed or extended surely stays. */
function isUsedAsValue(names, code) {
  const bare = code.replace(new RegExp(`${COMMENT}|"[^"\\n]*"|'[^'\\n]*'|\`[^\`]*\``, "g"), " ");
  const locals = names.replace(new RegExp(COMMENT, "g"), "").match(/[\w$]+(?=\s*(?:[,}]|$))/g) ?? [];
  const any = `(?:${locals.join("|").replaceAll("$", "\\$")})`;
  const use = `(?<![\\w$.])(?:new\\s+${any}\\b|class\\s+\\w+\\s+extends\\s+${any}\\b|${any}(?:\\.[\\w$]+)*\\()`;
  return locals.length > 0 && new RegExp(use).test(bare);
}

function isModule(file) {
  if (/\.[cm][jt]s$/.test(file)) return /\.m.s$/.test(file);
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json");
    if (isFile(manifest)) return /"type"\s*:\s*"module"/.test(readFileSync(manifest, "utf8"));
  }
  return false;
}

/** The imports that a file begins with. `isCertain` is false for one that may be dropped, and `isAll` says that nothing follows. */
function headerOf(file, usesTsx) {
  const source = readFileSync(file, "utf8");
  const matchAt = (pattern, at) => Object.assign(pattern, { lastIndex: at }).exec(source);
  const imports = [];
  // Imports run before every other statement, so a require counts only in a file that cannot have any.
  const patterns = /^\s*(import[\s{*"']|export\s)/m.test(source) ? [IMPORT] : isModule(file) ? [] : [REQUIRE];
  for (let at = 0; ; ) {
    at += matchAt(INERT, at)[0].length;
    const match = patterns[0] && matchAt(patterns[0], at);
    if (!match) return { imports, isAll: at === source.length };
    at += match[0].length;
    const { keyword, names = "", specifier } = match.groups;
    if (/^type\s*[\w$*{]/.test(names)) continue;
    const mayBeDropped = isTypeScript(file) && keyword === "import" && names !== "";
    imports.push({
      specifier,
      from: file,
      isRequire: !keyword || (usesTsx && !isModule(file)),
      isCertain: !mayBeDropped || isUsedAsValue(names, source.slice(at)),
    });
  }
}

/** The one file that a path can mean. Where several could, the loader's choice is not guessed. */
function fileAt(path) {
  const spellings = [
    path,
    path.replace(/js(x?)$/, "ts$1"),
    ...[".js", ".ts", "/index.js", "/index.ts"].map((end) => path + end),
  ];
  const found = [...new Set(spellings)].filter((each) => existsSync(each) && isFile(each));
  return found.length === 1 ? realpathSync(found[0]) : undefined;
}

/** The node_modules folder that a package is installed in. A link to code that is being edited does not count. */
function installedIn({ specifier, from }) {
  const name = /^(@[^/]+\/)?\w[^/:]*(?=\/|$)/.exec(specifier)?.[0];
  const folder = name && _nodeModulePaths(dirname(from)).find((each) => existsSync(join(each, name)));
  return folder && packageOf(realpathSync(join(folder, name))) ? { folder, name } : undefined;
}

/**
 * The imports of built-in and installed packages in the headers of all that `file` statically reaches, in the order of
 * evaluation. `isLeading` holds until any of the project's own code, or anything unknown, may have run.
 */
function* importsFrom(file, usesTsx, state = { isLeading: true, seen: new Set() }) {
  if (state.seen.has(file) || file.endsWith(".json")) return;
  state.seen.add(file);
  const { imports, isAll } = headerOf(file, usesTsx);
  for (const each of imports) {
    if (each.specifier.startsWith("node:") || builtinModules.includes(each.specifier)) {
      yield { ...each, isBuiltIn: true };
      continue;
    }
    state.isLeading &&= each.isCertain;
    const own = each.specifier.startsWith(".") ? fileAt(resolve(dirname(file), each.specifier)) : undefined;
    const place = own ? undefined : installedIn(each);
    if (place) yield { ...each, ...place, isLeading: state.isLeading };
    else if (own) yield* importsFrom(own, usesTsx, state);
    else state.isLeading = false;
  }
  state.isLeading &&= isAll;
}

module.exports = { fileAt, importsFrom, isModule, packageOf };
