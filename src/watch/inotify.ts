/**
 * Linux's file events, read directly under Bun. Its `fs.watch` reads them on another thread, so each request would have
 * to wait for a message from there, and it drops an event that repeats the one before.
 */
import { closeSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { basename } from "node:path";
import type { EventListener, SystemEvents } from "./system-events.ts";

const NONBLOCK_AND_CLOEXEC = 0x800 | 0x80000;
/** IN_MODIFY and IN_ATTRIB. */
const CHANGED = 0x2 | 0x4;
/** An entry was moved, made or removed, or the watched path itself was. */
const RENAMED = 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800;
const OVERFLOWED = 0x4000;
const HEADER_BYTES = 16;
/** Bun cannot wait on this kind of descriptor, so it is polled. A request reads it at once, through `flush`. */
const READ_EVERY_MS = 20;

interface Ffi {
  dlopen(library: string, functions: object): { symbols: Libc };
  read: { i32(pointer: unknown): number };
}

interface Libc {
  inotify_init1(flags: number): number;
  inotify_add_watch(descriptor: number, path: Buffer, mask: number): number;
  inotify_rm_watch(descriptor: number, watch: number): number;
  read(descriptor: number, into: Buffer, bytes: number): number;
  __errno_location(): unknown;
}

function load(): { libc: Libc; lastError(): Error } {
  const ffi: Ffi = createRequire(process.execPath)("bun:ffi");
  const { symbols: libc } = ffi.dlopen("libc.so.6", {
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
    inotify_rm_watch: { args: ["i32", "i32"], returns: "i32" },
    read: { args: ["i32", "ptr", "u32"], returns: "i32" },
    __errno_location: { args: [], returns: "ptr" },
  });
  const errno = libc.__errno_location();
  const lastError = () => {
    const number = ffi.read.i32(errno);
    const [code] = Object.entries(constants.errno).find(([, value]) => value === number) ?? [];
    return Object.assign(new Error(`${code} from inotify`), { code });
  };
  return { libc, lastError };
}

export class Inotify implements SystemEvents {
  readonly recursive = false;
  private readonly system = load();
  private readonly descriptor = this.system.libc.inotify_init1(NONBLOCK_AND_CLOEXEC);
  /** Paths that lead to one file share its watch. */
  private readonly watches = new Map<number, Set<{ path: string; listener: EventListener }>>();
  private readonly buffer = Buffer.alloc(64 * 1024);
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly overflowed: () => void) {
    if (this.descriptor < 0) throw this.system.lastError();
    this.timer = setInterval(() => this.read(), READ_EVERY_MS).unref();
  }

  watch(path: string, _recursive: boolean, listener: EventListener): () => void {
    const { libc, lastError } = this.system;
    const id = libc.inotify_add_watch(this.descriptor, Buffer.from(`${path}\0`), CHANGED | RENAMED);
    if (id < 0) throw lastError();
    const watch = { path, listener };
    const sharing = (this.watches.get(id) ?? new Set()).add(watch);
    this.watches.set(id, sharing);
    return () => {
      sharing.delete(watch);
      if (sharing.size === 0 && this.watches.delete(id)) libc.inotify_rm_watch(this.descriptor, id);
    };
  }

  flush(_dirs: string[], done: () => void): void {
    this.read();
    done();
  }

  close(): void {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    this.watches.clear();
    closeSync(this.descriptor);
  }

  private read(): void {
    const { buffer } = this;
    while (this.timer) {
      const size = this.system.libc.read(this.descriptor, buffer, buffer.length);
      if (size <= 0) return;
      for (let at = 0; at < size; ) {
        const [id, mask] = [buffer.readInt32LE(at), buffer.readUInt32LE(at + 4)];
        const end = at + HEADER_BYTES + buffer.readUInt32LE(at + 12);
        const name = buffer.toString("utf8", at + HEADER_BYTES, end).replace(/\0+$/, "");
        at = end;
        if (mask & OVERFLOWED) this.overflowed();
        for (const { path, listener } of [...(this.watches.get(id) ?? [])])
          listener(mask & CHANGED ? "change" : "rename", name || basename(path));
      }
    }
  }
}
