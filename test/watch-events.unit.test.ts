import { readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ChangeTracker } from "../src/watch/changes.ts";
import { slashed } from "../src/watch/git-ignores.ts";
import { project } from "./support/project.ts";

// The hooks become text only in the bundle.
vi.mock("../src/runtime/sources.ts", () => ({ SOURCES: {} }));

/** Real files, with events as Windows gives them: one watch for the tree, and no name after an overflow. */
function watchedAsOnWindows() {
  const names = ["a.js", "src/b.js", "src/c.js", "src/deep/d.js"];
  const where = project(null, { ...Object.fromEntries(names.map((name) => [name, "old"])), ".gitignore": "dist" });
  const trees = new Map();
  const events = {
    recursive: true,
    watch(path, recursive, listener) {
      if (recursive) trees.set(path, listener);
      return () => trees.delete(path);
    },
    flush: (_, done) => done(),
    close() {},
  };
  const settings = {
    ...{ dir: where.dir, wholeProject: true, poll: false, hooks: true, hasBuild: false, run: [] },
    ...{ paths: [], ignore: [], links: [], outputs: [], files: [], ownFiles: [] },
  };
  const changes = new ChangeTracker(settings, { touched() {}, report: expect.unreachable }, () => events);
  onTestFinished(() => changes.close());
  expect([...trees.keys()]).toEqual([where.dir]);
  function changedAfter(event, name) {
    trees.get(where.dir)(event, name);
    expect(changes.hasTouchedPaths).toBe(true);
    return changes
      .take()
      .map(({ path }) => slashed(relative(where.dir, path)))
      .sort();
  }
  return { where, changedAfter };
}

test("the event for a file that was only read is no change, and the same event for a saved one is", () => {
  const { where, changedAfter } = watchedAsOnWindows();
  readFileSync(where.path("src/b.js"));
  expect(changedAfter("change", "src/b.js")).toEqual([]);
  utimesSync(where.path("src/b.js"), new Date(), statSync(where.path("src/b.js")).mtime);
  expect(changedAfter("change", "src/b.js")).toEqual([]);
  where.write("src/b.js", "new");
  expect(changedAfter("change", "src/b.js")).toEqual(["src/b.js"]);
});

test("an overflow that ignored files caused is no change", () => {
  const { where, changedAfter } = watchedAsOnWindows();
  for (let index = 0; index < 100; index++) where.write(`dist/${index}.js`, "built");
  expect(changedAfter("change", null)).toEqual([]);
});

test("after an overflow, exactly the edited, the new and the deleted file have changed", () => {
  const { where, changedAfter } = watchedAsOnWindows();
  where.write("src/b.js", "edited");
  where.write("src/new/e.js", "new");
  rmSync(where.path("src/deep/d.js"));
  expect(changedAfter("change", null)).toEqual(["src/b.js", "src/deep/d.js", "src/new/e.js"]);
  expect(changedAfter("change", null)).toEqual([]);
});
