/** Moves a result's images, audio and blobs into files. No part of a file's name is the server's text. */

import { accessSync, constants, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import { isObject, type JsonObject } from "../base/record.ts";

const EXTENSIONS = new Map([
  ["application/gzip", "gz"],
  ["application/json", "json"],
  ["application/pdf", "pdf"],
  ["application/zip", "zip"],
  ["audio/aac", "aac"],
  ["audio/flac", "flac"],
  ["audio/mp3", "mp3"],
  ["audio/mp4", "m4a"],
  ["audio/mpeg", "mp3"],
  ["audio/ogg", "ogg"],
  ["audio/wav", "wav"],
  ["audio/webm", "webm"],
  ["audio/x-wav", "wav"],
  ["image/avif", "avif"],
  ["image/bmp", "bmp"],
  ["image/gif", "gif"],
  ["image/jpeg", "jpg"],
  ["image/png", "png"],
  ["image/svg+xml", "svg"],
  ["image/webp", "webp"],
  ["text/csv", "csv"],
  ["text/html", "html"],
  ["text/plain", "txt"],
  ["video/mp4", "mp4"],
  ["video/webm", "webm"],
]);

/** Node's decoder skips what it does not know, and would turn a data: URL into a broken file. */
const NOT_BASE64 = /[^\w+/=\s-]/;

const extensionOf = (mimeType: unknown): string =>
  EXTENSIONS.get(String(mimeType).replace(/;.*/s, "").trim().toLowerCase()) ?? "bin";

export class BinarySaver {
  private lastNumber = 0;
  /** By the data, since servers repeat their content in `structuredContent`. */
  private readonly saved = new Map<string, { savedTo: string; bytes: number }>();

  /** Makes the folder at once, so that a bad one is found before a tool has run. */
  constructor(
    private readonly dir: string,
    private readonly warn: (line: string) => void,
  ) {
    try {
      mkdirSync(dir, { recursive: true });
      accessSync(dir, constants.W_OK);
    } catch (error) {
      throw new Failure(`Cannot save files in ${dir}: ${messageOf(error)}`);
    }
  }

  /** A copy of `result` that has `savedTo` and `bytes` in place of each piece of base64. */
  save(result: JsonObject): JsonObject {
    return this.visit(result) as JsonObject;
  }

  private visit(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((each) => this.visit(each));
    if (!isObject(value)) return value;
    const kind = value.type === "image" || value.type === "audio" ? value.type : "blob";
    const { [kind === "blob" ? "blob" : "data"]: encoded, ...rest } = value;
    if (typeof encoded !== "string" || (kind === "blob" && typeof value.uri !== "string"))
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, this.visit(each)]));
    if (NOT_BASE64.test(encoded)) {
      this.warn(`The ${kind} is not base64, so it was not saved.`);
      return value;
    }
    const file = this.saved.get(encoded) ?? this.write(kind, extensionOf(value.mimeType), encoded);
    this.saved.set(encoded, file);
    return { ...rest, ...file };
  }

  private write(kind: string, extension: string, encoded: string) {
    const data = Buffer.from(encoded, "base64");
    for (;;) {
      const path = join(this.dir, `${kind}-${++this.lastNumber}.${extension}`);
      try {
        writeFileSync(path, data, { flag: "wx" });
        return { savedTo: path, bytes: data.length };
      } catch (error) {
        if (errnoOf(error) === "EEXIST") continue;
        // Only a failed write, as on a full disk, leaves a file that is ours.
        if ((error as NodeJS.ErrnoException).syscall === "write") rmSync(path, { force: true });
        throw new Failure(`Cannot write ${path}: ${messageOf(error)}`);
      }
    }
  }
}
