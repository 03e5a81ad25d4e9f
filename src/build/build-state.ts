import { contains, realPathOf } from "../base/folders.ts";
import type { Build } from "../config/plan.ts";

const keyOf = ({ command }: Build) => JSON.stringify(command);

/** Knows which builds are out of date: those of linked packages, in order, and then the project's own. */
export class BuildState {
  private readonly upToDate = new Set<string>();
  private edited: string[] = [];

  addEdits(paths: string[]): void {
    this.edited = [...this.edited, ...paths];
  }

  forgetAll(): void {
    this.upToDate.clear();
  }

  succeeded(build: Build): void {
    this.upToDate.add(keyOf(build));
  }

  /** Each build may use the output of those before it, so all follow the first that is out of date. */
  takeDue(builds: Build[]): Build[] {
    const edited = this.edited.splice(0);
    // Such as the settings at a workspace's root, which any of them may use.
    const isShared = (path: string) => !builds.some(({ command }) => contains(realPathOf(command.cwd), path));
    const isEdited = ({ linked, command }: Build) =>
      edited.some((path) => !linked || contains(command.cwd, path) || isShared(path));
    const first = builds.findIndex((build) => !this.upToDate.has(keyOf(build)) || isEdited(build));
    const due = first < 0 ? [] : builds.slice(first);
    for (const build of due) this.upToDate.delete(keyOf(build));
    return due;
  }
}
