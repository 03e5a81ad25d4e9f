import * as fs from "node:fs";
import { dirname } from "node:path";
import { Failure, messageOf } from "./failure.ts";
import { realPathOf } from "./folders.ts";

/**
 * Writes a temporary file and renames it, so that a failure never leaves a partial file. A link stays a link, and the
 * file keeps its mode and owner.
 */
export function writeFileAtomically(path: string, text: string): void {
  let temporary: string | undefined;
  try {
    const target = realPathOf(path);
    const old = fs.statSync(target, { throwIfNoEntry: false });
    // A rename would replace a read-only file.
    if (old) fs.accessSync(target, fs.constants.W_OK);
    fs.mkdirSync(dirname(target), { recursive: true });
    temporary = `${target}.${process.pid}.tmp`;
    fs.writeFileSync(temporary, text, { mode: old?.mode, flush: true });
    if (old && process.getuid?.() === 0) fs.chownSync(temporary, old.uid, old.gid);
    if (old) fs.chmodSync(temporary, old.mode);
    fs.renameSync(temporary, target);
  } catch (error) {
    if (temporary && fs.existsSync(temporary)) fs.rmSync(temporary);
    throw new Failure(`Cannot write ${path}: ${messageOf(error)}`);
  }
}
