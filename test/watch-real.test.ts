import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { initialised } from "./support/dev.ts";
import { referenceServer } from "./support/project.ts";

/** A project whose entry runs `setUp` and then one of the reference servers. */
const around = (name, setUp, files = {}) =>
  initialised({
    "server.mjs": `import { note } from "${new URL("fixtures/scripted.mjs", import.meta.url)}";
      note({ event: "start" });
      ${setUp}
      await import("${pathToFileURL(referenceServer(name)[1])}");`,
    ...files,
  });

test.each(["memory.jsonl", "src/memory.json"])(
  "server-memory is not restarted for writing %s, and is for a hand edit of it",
  async (store) => {
    const setUp = `process.env.MEMORY_FILE_PATH = process.cwd() + "/${store}";`;
    const { where, client } = await around("memory", setUp, { "src/.keep": "" });
    const names = async () => JSON.parse(await client.text("read_graph", {})).entities.map(({ name }) => name);
    const add = (name) => client.call("create_entities", { entities: [{ name, entityType: "t", observations: [] }] });
    for (const name of "abcde") await add(name);
    expect([await names(), where.starts().length]).toEqual([[..."abcde"], 1]);

    where.write(store, where.read(store).replace('"name":"a"', '"name":"z"'));
    expect([await names(), where.starts().length]).toEqual([[..."zbcde"], 2]);
    await add("f");
    expect([await names(), where.starts().length]).toEqual([[..."zbcdef"], 2]);
  },
);

test("server-filesystem is not restarted for what it does to the project's own folder, and is for a save", async () => {
  const { where, client } = await around("filesystem", "process.argv.push(process.cwd());", { "docs/a.md": "one" });
  const { path } = where;
  for (const [tool, args] of [
    ["directory_tree", { path: where.dir }],
    ["read_text_file", { path: path("docs/a.md") }],
    ["edit_file", { path: path("docs/a.md"), edits: [{ oldText: "one", newText: "two" }] }],
    ["create_directory", { path: path("notes/deep") }],
    ["write_file", { path: path("notes/deep/b.json"), content: "1" }],
    ["write_file", { path: path("notes/deep/b.json"), content: "2" }],
    ["write_file", { path: path("script.js"), content: "// new" }],
    ["move_file", { source: path("docs/a.md"), destination: path("notes/a.md") }],
    ["search_files", { path: where.dir, pattern: "**/*.md" }],
    ["move_file", { source: path("notes"), destination: path("archive") }],
  ]) {
    const result = await client.call(tool, args);
    expect(result.isError, JSON.stringify(result)).toBeUndefined();
  }
  const read = () => client.text("read_text_file", { path: path("archive/a.md") });
  expect([await read(), where.starts().length], client.stderr).toEqual(["two", 1]);

  where.write("server.mjs", `${where.read("server.mjs")}\n// saved`);
  expect([await read(), where.starts().length]).toEqual(["two", 2]);
});
