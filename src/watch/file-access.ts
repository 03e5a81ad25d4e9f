import { dirname, sep } from "node:path";
import { contains, foldersUpFrom, isWithin, realPathOf } from "../base/folders.ts";
import type { Command } from "../child/command.ts";
import { AccessLog, type AccessRecord } from "../runtime/access-log.ts";
import { withFileHooks } from "../runtime/inject.ts";
import { TOOL_FOLDERS } from "./file-kinds.ts";
import { type Fingerprint, sameContent } from "./fingerprint.ts";
import type { Scope } from "./scope.ts";
import { type Write, WriteHistory, type Writer } from "./writes.ts";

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
  private readonly writes = new WriteHistory();
  private othersWrites: WriteHistory | undefined;
  private run: string | undefined;
  private readonly reads = new Set<string>();
  private readonly listings = new Set<string>();
  /** Reports from another process tree, kept because it may be a warm spare that becomes the next server. */
  private otherTreeRecords: AccessRecord[] = [];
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
    this.run = run;
    this.isHooked = false;
    this.reads.clear();
    this.listings.clear();
    for (const record of this.otherTreeRecords.splice(0)) if (record.run === run) this.applyRecord(record, "server");
  }

  buildEnded(): void {
    this.update();
    this.writes.endAllBut(undefined, "build").forEach(this.listener.written);
  }

  /** Reads the hooks' new reports. */
  update(roles: readonly Writer[] = WRITERS): void {
    for (const role of roles) for (const record of this.logs[role].read() ?? []) this.applyRecord(record, role);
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

  /** Whether a listing of a folder above `path` could have led the server to it. */
  hasListedAbove(path: string): boolean {
    return foldersUpFrom(dirname(path)).some((dir) => this.listings.has(dir));
  }

  /**
   * Who changed a file from `before` to `current`. Replays the reported writes. If they do not end at `current`,
   * someone else has changed it too.
   */
  authorOf(path: string, before: Fingerprint, current: Fingerprint): Writer | "nobody" | "unfinished" | "editor" {
    const real = realPathOf(path);
    const replay = (others?: (state: Fingerprint) => Write | undefined) => {
      const own = this.writes.replayer(real);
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
    return replay() ?? replay(this.replayerOfOthers(real)) ?? "editor";
  }

  /** Call it once an edit is in the baseline. Until then the writes are what tells it from the old content. */
  forgetWrites(path: string): void {
    this.writes.forget(realPathOf(path));
  }

  /** Periodic cleanup. `isSettled` means that every write so far has been attributed. */
  maintain(isSettled: boolean): void {
    if (isSettled && this.writes.count > MAX_KEPT_WRITES) this.writes.forgetFinished();
    this.update();
    this.logs.build.maintain();
    if (this.logs.server.maintain().wasDeleted) this.isHooked = false;
  }

  close(): void {
    for (const role of WRITERS) this.logs[role].close();
  }

  /** Replays other reloaderoos' writes. Two on one project would otherwise reload each other without end. */
  private replayerOfOthers(path: string): (state: Fingerprint) => Write | undefined {
    if (!this.othersWrites) {
      const writes = new WriteHistory();
      for (const role of WRITERS) {
        for (const record of this.logs[role].readOthers())
          if (record.kind === "B" || record.kind === "E") writes.add(record, realPathOf(record.path), role);
      }
      this.othersWrites = writes;
      queueMicrotask(() => {
        this.othersWrites = undefined;
      });
    }
    const next = this.othersWrites.replayer(path);
    return (state) => {
      const write = next(state);
      // Skips unfinished writes, whose end we would miss. Drops the hash: an edit may restore content, but not its time.
      return write?.after && { ...write, after: { stamp: write.after.stamp } };
    };
  }

  private applyRecord(record: AccessRecord, role: Writer): void {
    const { kind, run, state, path } = record;
    if (kind === "B" || kind === "E") {
      const real = realPathOf(path);
      this.writes.add(record, real, role);
      for (const alias of new Set([path, real])) this.listener.written(alias);
    } else if (run !== this.run) this.otherTreeRecords.push(record);
    else if (kind === "S") this.isHooked = true;
    else {
      const known = kind === "R" ? this.reads : this.listings;
      if (known.has(path) || !this.isInProject(path)) return;
      // A link to a file has its own watch, so for a batch of reads only the folders are resolved.
      const real = state.startsWith("@") ? this.inRealFolder(path) : realPathOf(path);
      for (const alias of path === real ? [path] : [path, real]) {
        known.add(alias);
        // A read during a write sees a half-written state, so use the state that the write started from.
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

  /** Whether it is under a root and outside installed packages. */
  private isInProject(path: string): boolean {
    const root = this.roots.find((each) => isWithin(each, path));
    const names = path.slice(root?.length).split(sep);
    return root !== undefined && !names.some((name) => TOOL_FOLDERS.has(name) || /^(site|dist)-packages$/.test(name));
  }
}
