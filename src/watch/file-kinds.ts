/** What a file is, judging by its name. */
export type FileKind = "source" | "manifest" | "lockfile" | "env" | "database or log" | "other";

const KINDS: [FileKind, RegExp][] = [
  ["env", /^\.env(\.(?!(example|sample|template)$).+)?$/],
  [
    "lockfile",
    /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|(yarn|bun|deno|uv|poetry|pdm|Pipfile|Cargo)\.lock)$/,
  ],
  [
    "manifest",
    /^((package|[jt]sconfig.*|deno)\.jsonc?|(pyproject|Cargo|libs\.versions)\.toml|requirements.*\.txt|setup\.cfg|go\.(mod|work)|pom\.xml|gradle\.properties)$|\.(gradle(\.kts)?|(cs|fs|vb)proj|props|targets)$/,
  ],
  [
    "source",
    /\.([cm]?[jt]sx?|py[iwx]?|go|rs|java|kts?|[cf]s|vb|rb|php|swift|[ch](pp)?|cc|sh|lua|exs?|dart|zig|scala|vue|svelte)$/,
  ],
  ["database or log", /\.(db3?|sqlite3?|duckdb|[lm]db|wal)(-(wal|shm|journal|lock))?$|\.log(\.[\d._-]+)?$/],
];

export const kindOf = (name: string): FileKind => KINDS.find(([, pattern]) => pattern.test(name))?.[0] ?? "other";

/** A hook sees JavaScript and Python being loaded. It does not see a compiled helper or add-on. */
export const isSeenByHooks = (name: string): boolean => /\.([cm]?[jt]sx?|pyi?|vue|svelte)$/.test(name);

/** Temporary files of Vim, Emacs, JetBrains, GNOME, Kate, `sed -i`, agents' saves and bundlers' config loaders. */
export const isTemporary = (name: string): boolean =>
  /~$|^\..*\.sw[a-px]$|^4913$|^\.#|^#.*#$|___jb_\w+___$|^\.goutputstream-|\.(kate-swp|crswap|pyc)$|^sed(?=.*[A-Z\d])\w{6}$|\.tmp(\.[\d.a-f]+)?$|\.(bundled_\w+|timestamp-[\w-]+)\.[cm]js$|^\.DS_Store$/.test(
    name,
  );

/** One for `reloaderoo test`. */
export const isTestFile = (name: string): boolean => /\.mcp\.ya?ml$/.test(name);

/** Folders of installed packages, version control and caches. */
export const TOOL_FOLDERS = new Set([
  ...[".git", ".hg", ".svn", ".jj", ".idea", ".vs", ".gradle", "node_modules"],
  ...[".venv", "venv", ".tox", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"],
]);
