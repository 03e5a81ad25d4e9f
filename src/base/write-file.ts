import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { Failure, messageOf } from "./failure.ts";

/** Where a write to `path` lands, even through a link to a file that does not exist yet. */
function targetOf(path: string): string {
  if (fs.statSync(path, { throwIfNoEntry: false })) return fs.realpathSync(path);
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) return path;
  return targetOf(resolve(fs.realpathSync(dirname(path)), fs.readlinkSync(path)));
}

/**
 * Writes a temporary file and renames it, so that a failure never leaves a partial file. A link stays a link, and the
 * file keeps its mode and owner.
 */
export function writeFileAtomically(path: string, text: string): void {
  let temporary: string | undefined;
  try {
    const target = targetOf(path);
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
