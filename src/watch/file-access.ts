import { dirname, sep } from "node:path";
import { entriesOf } from "../base/folders.ts";
import type { Command } from "../child/command.ts";
import { AccessLog, type AccessRecord } from "../runtime/access-log.ts";
import { withFileHooks } from "../runtime/inject.ts";
import { TOOL_FOLDERS } from "./file-kinds.ts";
import { type Fingerprint, sameContent } from "./fingerprint.ts";
import { contains, type Scope } from "./scope.ts";
import { realPathOf } from "./walk.ts";
import { type Write, type Writer, Writes } from "./writes.ts";

const WRITERS = ["server", "build"] as const;
const MAX_KEPT_WRITES = 10_000;

export interface AccessListener {
  /** `state` is what the server found: a stamp, or `@` and a time before the reading. */
  read(path: string, state: string): void;
  listed(dir: string, modifiedMs: number): void;
  written(path: string): void;
}

/** What the hooks say that the server has read, and that it or a build has written. */
export class FileAccess {
  /** The process that reads the server's stdin has a hook, and not only a launcher above it. */
  isHooked = false;
  private readonly logs: Record<Writer, AccessLog>;
  private readonly writes = new Writes();
  private othersWrites: Writes | undefined;
  private run: string | undefined;
  private reads = new Set<string>();
  private listings = new Set<string>();
  /** Reports from another process tree, which may be a spare that becomes the next server. */
  private early: AccessRecord[] = [];
  private roots: string[] = [];
  private lastFolder: { dir: string; real: string } | undefined;

  constructor(
    { repository, settings }: Scope,
    private readonly listener: AccessListener,
  ) {
    // Another program's writes may be a person's edits, as when an agent saves through a file server.
    const sameServer = JSON.stringify([settings.dir, settings.run]);
    this.logs = { server: new AccessLog(sameServer), build: new AccessLog(repository) };
  }

  /** `command` with hooks that report on the repository and all else in `scope`, if it can have them. */
  withHooks(command: Command, role: Writer, scope: Scope): Command | undefined {
    const all = [...new Set([scope.repository, ...scope.rootPaths.flatMap((path) => [path, realPathOf(path)])])];
    this.roots = all.filter((path) => !all.some((other) => contains(other, path)));
    return withFileHooks(command, { log: this.logs[role].path, role, roots: this.roots });
  }

  /** The old server has gone, and `run` marks the processes of the new one. */
  serverStarted(run: string): void {
    this.update();
    this.writes.endAllBut(run, "server").forEach(this.listener.written);
    Object.assign(this, { run, isHooked: false, reads: new Set(), listings: new Set() });
    for (const record of this.early.splice(0)) if (record.run === run) this.note(record, "server");
  }

  buildEnded(): void {
    this.update();
    this.writes.endAllBut(undefined, "build").forEach(this.listener.written);
  }

  /** Takes in what the hooks have reported. */
  update(roles: readonly Writer[] = WRITERS): void {
    for (const role of roles) for (const record of this.logs[role].read() ?? []) this.note(record, role);
  }

  hasRead(path: string): boolean {
    return this.reads.has(path);
  }

  hasWritten(path: string): boolean {
    return this.writes.has(realPathOf(path));
  }

  hasListed(dir: string): boolean {
    return this.listings.has(dir);
  }

  /** The folders within those that the server has listed, as text to compare. Changes are otherwise those of files. */
  listedSubfolders(): string {
    const subfolders = (dir: string) =>
      entriesOf(dir).flatMap((entry) => (entry.isDirectory() && !TOOL_FOLDERS.has(entry.name) ? entry.name : []));
    return JSON.stringify([...this.listings].map((dir) => subfolders(dir).sort()));
  }

  /** Whether a listing of a folder above `path` could have led the server to it. */
  hasListedAbove(path: string): boolean {
    return dirname(path) !== path && (this.listings.has(dirname(path)) || this.hasListedAbove(dirname(path)));
  }

  /**
   * Who took a file from `before` to `current`. Reported writes are followed from state to state, and if they do not
   * lead all the way, someone else has changed it too.
   */
  authorOf(path: string, before: Fingerprint, current: Fingerprint): Writer | "nobody" | "unfinished" | "editor" {
    const real = realPathOf(path);
    const follow = (others?: (state: Fingerprint) => Write | undefined) => {
      const own = this.writes.follower(real);
      const next = (state: Fingerprint) => own(state) ?? others?.(state);
      let author: Writer = "server";
      let state = before;
      for (let write = next(state); write; write = next(state)) {
        if (!write.after) return "unfinished";
        if (write.by === "build") author = "build";
        state = write.after;
      }
      if (!sameContent(state, current)) return undefined;
      return sameContent(before, current) ? "nobody" : author;
    };
    const author = follow() ?? follow(this.followerOfOthers(real));
    if (!author) this.writes.forget(real);
    return author ?? "editor";
  }

  /** Call it now and then. `isSettled` says that every write so far has been accounted for. */
  maintain(isSettled: boolean): void {
    if (isSettled && this.writes.count > MAX_KEPT_WRITES) this.writes.forgetFinished();
    this.update();
    this.logs.build.maintain();
    if (this.logs.server.maintain().wasDeleted) this.isHooked = false;
  }

  close(): void {
    for (const role of WRITERS) this.logs[role].close();
  }

  /** Two reloaderoos on one project would otherwise take each other's writes for edits, without end. */
  private followerOfOthers(path: string): (state: Fingerprint) => Write | undefined {
    if (!this.othersWrites) {
      const writes = new Writes();
      for (const role of WRITERS) {
        for (const record of this.logs[role].readOthers())
          if (record.kind === "B" || record.kind === "E") writes.add(record, realPathOf(record.path), role);
      }
      this.othersWrites = writes;
      queueMicrotask(() => {
        this.othersWrites = undefined;
      });
    }
    const next = this.othersWrites.follower(path);
    return (state) => {
      const write = next(state);
      // Nothing would tell us of an unfinished one's end. And an edit may bring back old content, but not its time.
      return write?.after && { ...write, after: { stamp: write.after.stamp } };
    };
  }

  private note(record: AccessRecord, role: Writer): void {
    const { kind, run, state, path } = record;
    if (kind === "B" || kind === "E") {
      const real = realPathOf(path);
      this.writes.add(record, real, role);
      for (const alias of new Set([path, real])) this.listener.written(alias);
    } else if (run !== this.run) this.early.push(record);
    else if (kind === "S") this.isHooked = true;
    else {
      const known = kind === "R" ? this.reads : this.listings;
      if (known.has(path) || !this.isOfProject(path)) return;
      // A link to a file is followed by its own watch, so a burst of reads needs only its folders resolved.
      const real = state.startsWith("@") ? this.inRealFolder(path) : realPathOf(path);
      for (const alias of path === real ? [path] : [path, real]) {
        known.add(alias);
        // No reported write leads on from a half-written state.
        if (kind === "R") this.listener.read(alias, this.writes.startOf(real) ?? state);
        else this.listener.listed(alias, Number(state));
      }
    }
  }

  private inRealFolder(path: string): string {
    const dir = dirname(path);
    if (this.lastFolder?.dir !== dir) this.lastFolder = { dir, real: realPathOf(dir) };
    return this.lastFolder.real + path.slice(dir.length);
  }

  /** Whether it lies under a root and is no installed package's. */
  private isOfProject(path: string): boolean {
    const root = this.roots.find((each) => each === path || contains(each, path));
    const names = path.slice(root?.length).split(sep);
    return root !== undefined && !names.some((name) => TOOL_FOLDERS.has(name) || /^(site|dist)-packages$/.test(name));
  }
}
