import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { contains, entriesOf, foldersUpFrom, isWithin } from "../base/folders.ts";
import { type FileKind, isTemporary, isTestFile, kindOf, TOOL_FOLDERS } from "./file-kinds.ts";
import { beneath, GitIgnores, type IgnoreFile, isIgnoredBy, repositoryOf, slashed } from "./git-ignores.ts";
import type { WatchSettings } from "./settings.ts";

/** Why a file is watched: the user named it or a path above it, or it is part of the project. */
export type Inclusion = "named file" | "named path" | "project";

export type Exclusion =
  "installed or cached" | "temporary" | "test file" | "hidden" | "build output" | "ignored" | "ignored by git";

interface Root {
  path: string;
  inclusion: Inclusion;
  /** Picks files beneath `path`, when the user gave a glob. */
  glob?: (relativePath: string) => boolean;
  depth: number;
}

interface IndexedRoot extends Root {
  /** The `.gitignore` files that ignore the root itself. They do not apply, since the user asked to watch it. */
  overridden: Set<IgnoreFile>;
  /** Caches `includesFolder`. */
  folders: Map<string, boolean>;
}

const ANY_DEPTH = Number.POSITIVE_INFINITY;

function rootOf(dir: string, pattern: string): Root {
  const { base, glob } = picomatch.scan(slashed(pattern), { unescape: true });
  // A real name such as `[id]` is no glob.
  if (!glob || existsSync(resolve(dir, pattern)))
    return { path: resolve(dir, pattern), inclusion: "named path", depth: ANY_DEPTH };
  return {
    path: resolve(dir, base),
    glob: picomatch(glob, { dot: true }),
    // A glob such as `*.env` counts as naming files. One that matches a whole folder or tree does not.
    inclusion: /\*\*|(^|\/)\*$/.test(glob) ? "named path" : "named file",
    depth: glob.includes("**") ? ANY_DEPTH : glob.split("/").length - 1,
  };
}

/** As in `.gitignore`: a pattern with no slash matches at any depth, and a folder's covers what is in it. */
function ignoreMatcher(dir: string, patterns: string[]): (path: string) => boolean {
  if (patterns.length === 0) return () => false;
  const globs = patterns.flatMap((pattern) => {
    const local = slashed(isAbsolute(pattern) && contains(dir, pattern) ? `./${relative(dir, pattern)}` : pattern);
    const bare = local.replace(/\/(\*\*)?$/, "");
    return /\/./.test(local) ? [bare.replace(/^\.?\//, "")] : [`**/${bare}`, `../**/${bare}`];
  });
  const matches = picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true });
  return (path) => matches(slashed(relative(dir, path)));
}

/** Decides which files are watched, and which folders must be looked into to see them. */
export class Scope {
  readonly repository: string;
  readonly userIgnores: (path: string) => boolean;
  private readonly roots: IndexedRoot[];
  private readonly unignoredRepository: IndexedRoot;
  private readonly wholeRepository: IndexedRoot;
  private readonly gitIgnores: GitIgnores;
  /** Each ancestor of a root or a followed path, with its entries that lead there. */
  private readonly routes = new Map<string, Set<string>>();

  constructor(
    readonly settings: WatchSettings,
    /** Files that a server has read and folders that it has listed. They are watched wherever they are. */
    private readonly followed = new Set<string>(),
    /** Followed files that count as the project's own, although they are hidden or lie outside it. */
    private readonly inputs = new Set<string>(),
  ) {
    const { dir, paths, files, ignore, wholeProject, links } = settings;
    const roots = [
      ...files.map((path): Root => ({ path, inclusion: "named file", depth: 0 })),
      ...paths.filter((path) => !path.startsWith("!")).map((path) => rootOf(dir, path)),
      ...[...(wholeProject ? [dir] : []), ...links].map(
        (path): Root => ({ path, inclusion: "project", depth: ANY_DEPTH }),
      ),
    ];
    this.repository = repositoryOf(dir);
    this.gitIgnores = new GitIgnores(this.repository);
    this.userIgnores = ignoreMatcher(dir, [...ignore, ...paths.flatMap((path) => /^!(.+)/.exec(path)?.[1] ?? [])]);
    const indexed = (root: Root): IndexedRoot => {
      const outer = this.gitIgnores.within(dirname(root.path));
      const overridden = outer.filter((file) => file.dir !== root.path && isIgnoredBy([file], root.path, true));
      return { ...root, overridden: new Set(overridden), folders: new Map([[root.path, true]]) };
    };
    this.roots = roots.map(indexed);
    const repository: Root = { path: this.repository, inclusion: "named path", depth: ANY_DEPTH };
    this.unignoredRepository = indexed(repository);
    this.wholeRepository = indexed(repository);
    for (const path of [...this.rootPaths, ...followed]) this.addRoute(path);
  }

  get rootPaths(): string[] {
    return this.roots.map(({ path }) => path);
  }

  /** The file system roots, from which `routesFrom` leads to every watched path. */
  fileSystemRoots(): string[] {
    return [...this.routes.keys()].filter((dir) => dirname(dir) === dir);
  }

  /** The entries of `dir` that are, or lead to, a root or a followed path. */
  routesFrom(dir: string): Set<string> | undefined {
    return this.routes.get(dir);
  }

  /** Adds a path that the server has read or listed. Returns whether it is new. */
  follow(path: string): boolean {
    if (this.followed.has(path)) return false;
    this.followed.add(path);
    this.addRoute(path);
    return true;
  }

  isFollowed(path: string): boolean {
    return this.followed.has(path);
  }

  /** Whether a file that the build depends on should be watched as the project's own are, and is not yet. */
  lacksInput(file: string, evenIfGitIgnores = true): boolean {
    const root = evenIfGitIgnores ? this.wholeRepository : this.unignoredRepository;
    if (!this.settings.wholeProject || !this.includesFolder(root, dirname(file)) || this.inclusion(file)) return false;
    return !this.exclusionUnder(root, file, false);
  }

  /** Whether any file in `dir` may be watched, so that it has to be listed. */
  covers(dir: string): boolean {
    return this.followed.has(dir) || this.roots.some((root) => this.includesFolder(root, dir));
  }

  watches(file: string): boolean {
    if (this.settings.ownFiles.includes(file)) return false;
    if (this.followed.has(file) || (this.followed.has(dirname(file)) && !isTemporary(basename(file)))) return true;
    return this.inclusion(file) !== undefined;
  }

  inclusion(file: string): Inclusion | undefined {
    if (this.routes.get(dirname(file))?.has(file) && this.roots.some(({ path }) => path === file)) return "named file";
    const including = this.roots.filter(
      (root) =>
        this.includesFolder(root, dirname(file)) &&
        (!root.glob || root.glob(beneath(root.path, file))) &&
        !this.exclusionUnder(root, file, false),
    );
    const root = including.find(({ inclusion }) => inclusion === "named file") ?? including[0];
    return root?.inclusion ?? (this.inputs.has(file) && !this.userIgnores(file) ? "project" : undefined);
  }

  kindOf(file: string): FileKind {
    return this.settings.files.includes(file) ? "manifest" : kindOf(basename(file));
  }

  /** Why an entry of a covered folder is left out, if a rule does that. */
  exclusion(path: string, isDirectory: boolean): Exclusion | undefined {
    const root = this.roots.findLast((each) => this.includesFolder(each, dirname(path)));
    return root && this.exclusionUnder(root, path, isDirectory);
  }

  private exclusionUnder(root: IndexedRoot, path: string, isDirectory: boolean): Exclusion | undefined {
    const name = basename(path);
    if (TOOL_FOLDERS.has(name)) return "installed or cached";
    if (this.userIgnores(path)) return "ignored";
    if (this.settings.outputs.includes(path)) return "build output";
    if (!isDirectory && isTemporary(name)) return "temporary";
    if (!isDirectory && isTestFile(name)) return "test file";
    // Env files are nearly always hidden and ignored by git, and hooks do not see runtimes read them.
    if (!isDirectory && (root.inclusion === "named file" || kindOf(name) === "env")) return undefined;
    // Editors and agents keep their settings there.
    if (root.inclusion === "project" && name.startsWith(".")) return "hidden";
    const ignoreFiles = this.gitIgnores.within(dirname(path)).filter((file) => !root.overridden.has(file));
    if (root !== this.wholeRepository && isIgnoredBy(ignoreFiles, path, isDirectory)) return "ignored by git";
    return isDirectory && existsSync(join(path, "pyvenv.cfg")) ? "installed or cached" : undefined;
  }

  private addRoute(target: string): void {
    for (let path = target; dirname(path) !== path; path = dirname(path)) {
      const entries = this.routes.get(dirname(path));
      if (entries) return void entries.add(path);
      this.routes.set(dirname(path), new Set([path]));
    }
  }

  private includesFolder(root: IndexedRoot, dir: string): boolean {
    let included = root.folders.get(dir);
    if (included === undefined) {
      if (!contains(root.path, dir)) return false;
      included =
        this.includesFolder(root, dirname(dir)) &&
        (root.depth === ANY_DEPTH || beneath(root.path, dir).split("/").length <= root.depth) &&
        !this.exclusionUnder(root, dir, true);
      root.folders.set(dir, included);
    }
    return included;
  }
}

/** The manifests and lockfiles above the project, where a workspace keeps the versions and settings of its members. */
export const outerManifests = ({ settings, repository }: Scope): string[] =>
  foldersUpFrom(dirname(settings.dir))
    .filter((dir) => isWithin(repository, dir))
    .flatMap((dir) => entriesOf(dir).map(({ name }) => join(dir, name)))
    .filter((path) => ["manifest", "lockfile"].includes(kindOf(basename(path))));
