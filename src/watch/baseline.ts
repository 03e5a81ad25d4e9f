import { MIB } from "../base/text.ts";
import { exists, type Fingerprint, fingerprintOf, isUntouched, MISSING } from "./fingerprint.ts";

const SLICE_MS = 3;
/** A folder of media must not keep the disk busy. Files past this are compared by their size and time. */
const MAX_BACKGROUND_BYTES = 256 * MIB;

/** The last known fingerprint of each file. Hashing is done in the background, so a large project starts quickly. */
export class Baseline {
  private readonly files = new Map<string, Fingerprint>();
  private readonly unhashed = new Set<string>();
  private bytesLeft = MAX_BACKGROUND_BYTES;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly isWatched: (path: string) => boolean) {}

  get(path: string): Fingerprint {
    return this.files.get(path) ?? MISSING;
  }

  paths(): Iterable<string> {
    return this.files.keys();
  }

  set(path: string, fingerprint: Fingerprint): void {
    if (exists(fingerprint)) this.files.set(path, fingerprint);
    else this.files.delete(path);
  }

  /** Stores a file's stamp now, and queues its content for hashing. */
  add(path: string, stamp: Fingerprint): void {
    if (!isUntouched(this.get(path), stamp)) this.set(path, stamp);
    this.unhashed.add(path);
    this.timer ??= setTimeout(this.hashSome, 0).unref();
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private readonly hashSome = (): void => {
    const deadline = performance.now() + SLICE_MS;
    for (const path of this.unhashed) {
      if (performance.now() > deadline) break;
      this.unhashed.delete(path);
      const known = this.get(path);
      if (known.hash || !known.size || known.size > this.bytesLeft || !this.isWatched(path)) continue;
      const current = fingerprintOf(path);
      if (current.hash) this.bytesLeft -= known.size;
      if (isUntouched(known, current)) this.files.set(path, current);
    }
    this.timer = this.unhashed.size > 0 ? setTimeout(this.hashSome, 0).unref() : undefined;
  };
}
