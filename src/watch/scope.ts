import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { beneath, GitIgnores, type IgnoreFile, isIgnoredBy, slashed } from "./git-ignores.ts";

const IGNORED_FOLDERS = new Set([
  ...[".git", ".hg", ".svn", ".jj", ".idea", ".vs", ".gradle", "node_modules"],
  ...[".venv", "venv", ".tox", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"],
]);
/** Vim, Emacs, JetBrains, GNOME, Kate and `sed -i`, the files through which agents save by renaming, and bundlers' copies of their config. */
const TEMPORARY =
  /~$|^\..*\.sw[a-px]$|^4913$|^\.#|^#.*#$|___jb_\w+___$|^\.goutputstream-|\.(kate-swp|crswap|pyc)$|^sed(?=.*[A-Z\d])\w{6}$|\.tmp(\.[\d.a-f]+)?$|\.(bundled_\w+|timestamp-[\w-]+)\.[cm]js$|^\.DS_Store$/;

export interface WatchSettings {
  /** What relative paths start from. */
  dir: string;
  paths: string[];
  ignore: string[];
  /** Files that are watched by their exact paths, and files that never are. */
  files: string[];
  ownFiles: string[];
  poll: boolean;
}

interface Root {
  path: string;
  /** Picks files beneath `path`, when the user gave a glob. */
  glob?: (relativePath: string) => boolean;
  /** A glob such as `*.env` names files as surely as a path does. One that sweeps a tree does not. */
  namesFiles?: boolean;
  depth: number;
}

export const contains = (dir: string, path: string): boolean =>
  path.startsWith(dir) && (path[dir.length] === sep || (dir.endsWith(sep) && path !== dir));

function rootOf(dir: string, pattern: string): Root {
  const { base, glob } = picomatch.scan(slashed(pattern), { unescape: true });
  // A real name such as `[id]` is no glob.
  if (!glob || existsSync(resolve(dir, pattern)))
    return { path: resolve(dir, pattern), depth: Number.POSITIVE_INFINITY };
  return {
    path: resolve(dir, base),
    glob: picomatch(glob, { dot: true }),
    namesFiles: !/\*\*|(^|\/)\*$/.test(glob),
    depth: glob.includes("**") ? Number.POSITIVE_INFINITY : glob.split("/").length - 1,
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

/** Decides which files count as the project's, and which folders must be looked into to see them. */
export class Scope {
  private readonly roots: Root[];
  private readonly gitIgnores: GitIgnores;
  private readonly userIgnores: (path: string) => boolean;
  private readonly ignoresRoot = new Map<Root, Set<IgnoreFile>>();
  private readonly openFolders = new Map<Root, Map<string, boolean>>();

  constructor(readonly settings: WatchSettings) {
    const { dir, paths, files, ignore } = settings;
    const wanted = paths.filter((path) => !path.startsWith("!"));
    this.roots = [...wanted.map((path) => rootOf(dir, path)), ...files.map((path) => ({ path, depth: 0 }))];
    this.gitIgnores = new GitIgnores(dir);
    this.userIgnores = ignoreMatcher(dir, [...ignore, ...paths.flatMap((path) => /^!(.+)/.exec(path)?.[1] ?? [])]);
    for (const root of this.roots) {
      const outer = this.gitIgnores.within(dirname(root.path));
      this.ignoresRoot.set(
        root,
        new Set(outer.filter((file) => file.dir !== root.path && isIgnoredBy([file], root.path, true))),
      );
      this.openFolders.set(root, new Map([[root.path, true]]));
    }
  }

  /** Where to start looking. They lie above the roots, so that a root which appears or is replaced is seen. */
  anchors(): string[] {
    const { dir } = this.settings;
    const tops = this.roots.map(({ path }) => {
      let top = dirname(contains(dir, path) ? dir : path);
      while (!existsSync(top)) top = dirname(top);
      return top;
    });
    return [...new Set(tops)];
  }

  /** Whether `dir` is on the way to a root. */
  leadsToRoot(dir: string): boolean {
    return this.roots.some(({ path }) => contains(dir, path));
  }

  /** Whether files in `dir` can count. */
  covers(dir: string): boolean {
    return this.roots.some((root) => this.isOpen(root, dir));
  }

  counts(file: string): boolean {
    if (this.settings.ownFiles.includes(file)) return false;
    return this.roots.some((root) => {
      if (file === root.path) return true;
      const name = basename(file);
      if (!this.isOpen(root, dirname(file)) || TEMPORARY.test(name) || IGNORED_FOLDERS.has(name)) return false;
      if (root.glob && !root.glob(beneath(root.path, file))) return false;
      return !this.userIgnores(file) && (root.namesFiles || !this.gitIgnored(root, file, false));
    });
  }

  private isOpen(root: Root, dir: string): boolean {
    const known = this.openFolders.get(root) as Map<string, boolean>;
    let open = known.get(dir);
    if (open === undefined) {
      if (!contains(root.path, dir)) return false;
      open =
        this.isOpen(root, dirname(dir)) &&
        (root.depth === Number.POSITIVE_INFINITY || beneath(root.path, dir).split("/").length <= root.depth) &&
        !IGNORED_FOLDERS.has(basename(dir)) &&
        !this.userIgnores(dir) &&
        !this.gitIgnored(root, dir, true) &&
        !existsSync(join(dir, "pyvenv.cfg"));
      known.set(dir, open);
    }
    return open;
  }

  /** A `.gitignore` that names a root has been overruled by the user, who named it too. */
  private gitIgnored(root: Root, path: string, isDirectory: boolean): boolean {
    const overruled = this.ignoresRoot.get(root) as Set<IgnoreFile>;
    const files = this.gitIgnores.within(dirname(path)).filter((file) => !overruled.has(file));
    return isIgnoredBy(files, path, isDirectory);
  }
}
