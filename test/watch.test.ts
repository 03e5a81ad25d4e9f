import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { BROKEN, modern, project, SERVER, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { CLIENTS, viaProxy } from "./support/sdk-client.ts";

const SAVES = [
  ["plain writes", (where, text) => where.edit(text)],
  [
    "rename-saves",
    (where, text) => {
      where.write("server.mjs.tmp.1234", text);
      renameSync(where.path("server.mjs.tmp.1234"), where.path("server.mjs"));
    },
  ],
];

/** Whether `change` causes a reload. The call after it would have waited for one. */
async function reloads(client, change) {
  const before = await client.text("pid");
  change();
  return (await client.text("pid")) !== before;
}

test.each(SAVES)(
  "a call right after a save runs the saved code, 200 of 200 %s",
  { timeout: 180_000 },
  async (_, save) => {
    const where = project();
    const client = await proxy(where, ["--watch", "."]);
    for (let round = 0; round < 200; round++) {
      await client.call("version");
      save(where, source({ version: `v${round}` }));
      expect(await client.text("version")).toBe(`v${round}`);
    }
    expect(client.notifications("tools/list_changed")).toHaveLength(200);
  },
);

test.each(CLIENTS)("a %s SDK client gets the saved code, or the reason why not", async (_, connect) => {
  const where = project(modern());
  const client = await connect(viaProxy(SERVER, ["--watch", "*.mjs"]), where);
  const version = async () => textOf(await client.callTool({ name: "version" }));
  expect(await version()).toBe("one");
  where.edit(BROKEN);
  expect(await version()).toMatch(/SyntaxError[\s\S]*save a watched file/);
  where.edit(modern({ version: "two" }));
  expect(await version()).toBe("two");
});

test("nothing is watched unless asked", async () => {
  const where = project();
  expect(await reloads(await proxy(where), () => where.edit({ version: "two" }))).toBe(false);
});

test("a burst is one reload, and its log line names a file", async () => {
  const where = project();
  const client = await proxy(where, ["--watch", "."]);
  await reloads(client, () => {
    for (let index = 0; index < 300; index++) where.write(`src/${index % 10}/f${index}.js`, "");
  });
  expect(client.notifications("tools/list_changed")).toHaveLength(1);
  await reloads(client, () => where.write("src/1/f1.js", "// edit"));
  await client.logged(/Reloading: src\/1\/f1\.js changed/);
});

describe.each([
  ["events", []],
  ["--poll", ["--poll"]],
])("with %s", (_, mode) => {
  test("what is ignored causes no reload, unless it was named", async () => {
    const where = project(source(), {
      ".gitignore": "\uFEFFgenerated/\r\n*.cache\r\n!keep.cache\r\nnamed/\r\n",
      "pkg/.gitignore": "local.js\n",
      "env/pyvenv.cfg": "",
    });
    const flags = ["--watch", ".", "--watch", "named", "--watch", "node_modules/linked", "-f", "own.log"];
    const client = await proxy(where, [...mode, ...flags, "--ignore", "*.snap", "--ignore", "docs/api/**"]);
    const ignored = [".git/index", "node_modules/a/b.js", ".venv/a.py", "env/lib/a.py", "pkg/__pycache__/a.pyc"];
    ignored.push(
      ".a.js.swp",
      "a.js~",
      "4913",
      "generated/a.js",
      "pkg/a.cache",
      "pkg/local.js",
      "pkg/a.snap",
      "docs/api/a.md",
    );
    for (const file of ignored) expect(await reloads(client, () => where.write(file, "x")), file).toBe(false);
    for (const file of [
      "keep.cache",
      "local.js",
      "named/a.js",
      "node_modules/linked/a.js",
      "docs/a.md",
      ".config/a.js",
    ]) {
      expect(await reloads(client, () => where.write(file, "x")), file).toBe(true);
    }
    await reloads(client, () => where.write(".gitignore", ""));
    expect(await reloads(client, () => where.write("generated/a.js", "y"))).toBe(true);
  });

  test("new, replaced and removed folders, and a path that does not exist yet, are seen", async () => {
    const where = project();
    const client = await proxy(where, [...mode, "--watch", "deep/src/**/*.js"]);
    await client.logged(/Watching deep\/src\/\*\*\/\*\.js in [\s\S]*WARNING.*No file matches/);
    const steps = [
      () => where.write("deep/src/a/b.js", "1"),
      () => where.write("deep/src/a/b.js", "22"),
      () => {
        rmSync(where.path("deep"), { recursive: true });
        where.write("deep/src/a/b.js", "3");
      },
      () => where.write("deep/src/a/b.js", "44"),
      () => renameSync(where.path("deep/src/a"), where.path("deep/src/moved")),
      () => where.write("deep/src/moved/b.js", "5"),
      () => rmSync(where.path("deep/src/moved/b.js")),
    ];
    for (const step of steps) expect(await reloads(client, step), String(step)).toBe(true);
    expect(await reloads(client, () => where.write("deep/src/notes.md", ""))).toBe(false);
  });

  test("linked files and folders are followed, and a cycle is not", async () => {
    const where = project(source(), { "../shared/lib.js": "", "../single.js": "" });
    symlinkSync(where.path("../shared"), where.path("shared"));
    symlinkSync(where.path("../single.js"), where.path("single.js"));
    symlinkSync(where.dir, where.path("loop"));
    const client = await proxy(where, [...mode, "--watch", "."]);
    for (const file of ["../shared/lib.js", "../single.js"])
      expect(await reloads(client, () => where.write(file, "x")), file).toBe(true);
  });
});

test("--poll reloads without being called", async () => {
  const where = project();
  const client = await proxy(where, ["--poll", "--watch", "server.mjs"]);
  await client.call("version");
  where.edit({ version: "two" });
  await client.next(({ method }) => method === "notifications/tools/list_changed");
  expect(where.starts().at(-1).version).toBe("two");
});

test.each([true, false])(
  "an edit of Python source drops its bytecode, which could hide it (watching: %s)",
  async (watching) => {
    const where = project(source(), {
      "tool.py": "a = 1",
      "other.py": "",
      "__pycache__/tool.cpython-312.pyc": "",
      "__pycache__/other.cpython-312.pyc": "",
    });
    utimesSync(where.path("__pycache__/other.cpython-312.pyc"), 2e9, 2e9);
    const client = await proxy(where, watching ? ["--watch", "."] : [], { command: [...SERVER, "tool.py"] });
    await client.call("version");
    where.write("tool.py", "a = 2");
    await (watching ? client.call("version") : client.restart());
    expect(() => where.read("__pycache__/tool.cpython-312.pyc")).toThrow("ENOENT");
    expect(where.read("__pycache__/other.cpython-312.pyc")).toBe("");
  },
);

test("a save is seen in a tree of 5,000 files", async () => {
  const where = project();
  for (let folder = 0; folder < 250; folder++) {
    mkdirSync(where.path(`src/${folder}`), { recursive: true });
    for (let file = 0; file < 20; file++) writeFileSync(where.path(`src/${folder}/${file}.js`), "");
  }
  const client = await proxy(where, ["--watch", "src"]);
  expect(await reloads(client, () => where.write("src/249/19.js", "x"))).toBe(true);
});

test("a data file that is saved between calls always reloads", async () => {
  const where = project(source(), { "data.json": "0" });
  const client = await proxy(where, ["--watch", "."]);
  for (let round = 0; round < 8; round++)
    expect(await reloads(client, () => appendFileSync(where.path("data.json"), "0"))).toBe(true);
});

test("a folder that is removed and made again at once is still watched", async () => {
  const where = project(source(), { "deep/src/a.js": "" });
  const client = await proxy(where, ["--watch", "deep/src"]);
  for (let round = 0; round < 20; round++) {
    await reloads(client, () => {
      rmSync(where.path("deep"), { recursive: true });
      // The gap varies around the millisecond within which events are merged.
      for (const until = performance.now() + (round % 10) / 10; performance.now() < until; );
      where.write("deep/src/a.js", "");
    });
    expect(await reloads(client, () => where.write("deep/src/a.js", "edit"))).toBe(true);
  }
});
