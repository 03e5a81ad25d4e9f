/** Which changes reload the server, and when. docs/watching.md gives the same rules as a table. */
import { type FileKind, isSeenByHooks } from "./file-kinds.ts";
import type { Inclusion } from "./scope.ts";

export interface ChangedFile {
  name: string;
  kind: FileKind;
  /** Undefined for a file that is ignored, or lies outside the watched paths. */
  inclusion: Inclusion | undefined;
  /** The running server has read it. */
  isRead: boolean;
}

export interface Effect {
  /** `idle` waits for open calls however long they take. `request` also waits for the client's next request. */
  when: "now" | "idle" | "request";
  build: boolean;
  /** Without this, a hooked server stays up if the build leaves all that it has read as it was. */
  restart: boolean;
}

export function effectOf(
  { name, kind, inclusion, isRead }: ChangedFile,
  project: { hasBuild: boolean; isHooked: boolean },
): Effect | undefined {
  if (kind === "database or log" && inclusion !== "named file") return undefined;
  const build = inclusion !== undefined;
  if (inclusion && kind === "source") return { when: "now", build, restart: isRead || !isSeenByHooks(name) };
  if (inclusion && (kind === "manifest" || kind === "lockfile" || kind === "env"))
    return { when: "now", build, restart: true };
  if (isRead) return { when: "idle", build, restart: true };
  if (!inclusion || (inclusion === "project" && project.isHooked && !project.hasBuild)) return undefined;
  return { when: "request", build, restart: inclusion === "named file" };
}
