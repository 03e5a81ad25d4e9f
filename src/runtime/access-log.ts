/** The file through which hooks tell what their process reads and writes. docs/architecture.md gives its format. */

import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, readSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { errnoOf } from "../base/failure.ts";
import { entriesOf } from "../base/folders.ts";
import { shortHash } from "../base/hash.ts";
import { privateFolder } from "../base/private-folder.ts";
import { MIB } from "../base/text.ts";

const ROTATE_AT_BYTES = MIB;

export interface AccessRecord {
  /** Read, list, begin a write, end a write, and serve the client. */
  kind: "R" | "L" | "B" | "E" | "S";
  /** The mark of the process tree that it comes from. */
  run: string;
  state: string;
  path: string;
}

function parse(text: string): AccessRecord[] {
  return text
    .split("\0")
    .slice(0, -1)
    .map((record) => {
      const [kind, run, state, ...path] = record.split("\t");
      // A batch gives each name as it was spelled, after the folder that it is relative to.
      return { kind, run, state, path: resolve(...path.join("\t").split("\x1f")) } as AccessRecord;
    });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === "EPERM";
  }
}

const chunk = Buffer.allocUnsafe(64 * 1024);

class Reader {
  bytesRead = 0;
  private unfinished = "";
  private readonly decoder = new TextDecoder();

  constructor(readonly descriptor: number) {}

  /** Undefined when there is nothing new, which is the case before nearly every request. */
  read(): AccessRecord[] | undefined {
    let text = "";
    for (;;) {
      const size = readSync(this.descriptor, chunk, 0, chunk.length, this.bytesRead);
      if (size === 0) break;
      this.bytesRead += size;
      text += this.decoder.decode(chunk.subarray(0, size), { stream: true });
    }
    if (!text) return undefined;
    text = this.unfinished + text;
    this.unfinished = text.slice(text.lastIndexOf("\0") + 1);
    return parse(text);
  }
}

/** A file, and not a socket, because a hook must be able to report at once from synchronous code. */
export class AccessLog {
  readonly path: string;
  private readonly folder = `${privateFolder()}access-1`;
  private readonly group: string;
  private current: Reader;
  /** A hook that had the file open as it was replaced still writes to this one. */
  private previous: Reader | undefined;

  /** Logs with the same `groupKey` belong to other reloaderoos whose writes are no edits either. */
  constructor(groupKey: string) {
    this.group = shortHash(groupKey);
    this.path = join(this.folder, `${this.group}-${process.pid}`);
    // The log of a reloaderoo that was killed.
    for (const { name } of entriesOf(this.folder)) {
      if (!isRunning(Number.parseInt(name.split("-")[1] ?? "", 10))) rmSync(join(this.folder, name), { force: true });
    }
    this.current = this.create();
  }

  read(): AccessRecord[] | undefined {
    const late = this.previous?.read();
    const records = this.current.read();
    return late ? [...late, ...(records ?? [])] : records;
  }

  readOthers(): AccessRecord[] {
    return entriesOf(this.folder).flatMap(({ name }) => {
      const path = join(this.folder, name);
      const isOthers = name.startsWith(this.group) && path !== this.path;
      return (isOthers && attempt(() => parse(readFileSync(path, "utf8")))) || [];
    });
  }

  /** Keeps the file small. Call it now and then, after `read`. Reports are lost while the file is deleted. */
  maintain(): { wasDeleted: boolean } {
    const wasDeleted = fstatSync(this.current.descriptor).nlink === 0;
    if (this.previous) closeSync(this.previous.descriptor);
    this.previous = undefined;
    try {
      if (wasDeleted || this.current.bytesRead > ROTATE_AT_BYTES)
        [this.previous, this.current] = [this.current, this.create()];
    } catch {
      // Windows may refuse to replace a file that is open. It is tried again next time.
    }
    return { wasDeleted };
  }

  close(): void {
    for (const reader of [this.current, this.previous]) if (reader) closeSync(reader.descriptor);
    rmSync(this.path, { force: true });
  }

  /** By a rename, so that there is no moment at which a hook finds no file. */
  private create(): Reader {
    privateFolder();
    mkdirSync(this.folder, { recursive: true });
    const descriptor = openSync(`${this.path}.new`, "w+", 0o600);
    try {
      renameSync(`${this.path}.new`, this.path);
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
    return new Reader(descriptor);
  }
}
