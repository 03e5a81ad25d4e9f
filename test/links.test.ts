import { describe, expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { dev, expectSavesToAnswer, initAndDev } from "./support/dev.ts";
import { library, runIn, serverUsing, WORD } from "./support/linked.ts";

const CORE = "../core/src/index.js";
const NPM = ["npm", "--offline", "--no-audit", "--no-fund"];

function workspace(files) {
  const root = { "../package.json": JSON.stringify({ private: true, workspaces: ["*"] }) };
  const where = serverUsing({ core: "*" }, { ...root, ...files });
  runIn(where, "..", [...NPM, "install"]);
  return where;
}

describe.each([
  ["without a build", false],
  ["with a build of its own", true],
])("a save in a package %s is in the next answer", (_, built) => {
  test("in an npm workspace", async () => {
    await expectSavesToAnswer(workspace(library("core", { built })), CORE);
  });

  test("when the server uses it through another package", async () => {
    const core = library("core", { built, code: 'export { word } from "words";', dependencies: { words: "*" } });
    await expectSavesToAnswer(workspace({ ...core, ...library("words", { built }) }), "../words/src/index.js");
  });

  test("after `npm link`", async () => {
    const where = serverUsing({}, library("core", { built }));
    where.env.npm_config_prefix = where.path("../global");
    where.write("../global/lib/.keep", "");
    runIn(where, "../core", [...NPM, "link"]);
    runIn(where, ".", [...NPM, "link", "core"]);
    await expectSavesToAnswer(where, CORE);
  });
});

test("a linked package's failed build is the answer until a save mends it", async () => {
  const where = workspace(library("core", { built: true }));
  const client = await initAndDev(where);
  expect(await client.text("answer"), client.stderr).toBe("first");

  where.write(CORE, "export const word = ;");
  const failed = await client.call("answer");
  expect(failed.isError, client.stderr).toBe(true);
  expect(textOf(failed)).toMatch(/build failed.*SyntaxError/s);

  where.write(CORE, WORD.replace("first", "fixed"));
  expect(await client.text("answer"), client.stderr).toBe("fixed");
});

test("with linked = false, a linked package is not built", async () => {
  const where = workspace(library("core", { built: true }));
  await run(["init", "--yes"], where);
  where.write("reloaderoo.toml", where.read("reloaderoo.toml").replace("linked = true", "linked = false"));
  expect(await (await dev(where)).text("answer")).toMatch(/Cannot find (module|package).*core/);
});

test("neither a linked package's build nor a save in a member that the server does not use restarts it", async () => {
  const where = workspace({ ...library("core", { built: true }), ...library("other", { built: true }) });
  const client = await initAndDev(where);
  expect(await client.text("answer"), client.stderr).toBe("first");
  where.write("../other/src/index.js", WORD.replace("first", "later"));
  expect(await client.text("answer"), client.stderr).toBe("first");
  expect(where.starts(), client.stderr).toHaveLength(1);
});

test("a package that the server starts to use is built and watched from then on", async () => {
  const where = workspace({
    ...library("core"),
    ...library("words", { built: true, code: WORD.replace("first", "added") }),
  });
  const client = await initAndDev(where);
  expect(await client.text("answer"), client.stderr).toBe("first");

  const core = library("core", { code: 'export { word } from "words";', dependencies: { words: "*" } });
  for (const [name, content] of Object.entries(core)) where.write(name, content);
  expect(await client.text("answer"), client.stderr).toBe("added");
  where.write("../words/src/index.js", WORD.replace("first", "later"));
  expect(await client.text("answer"), client.stderr).toBe("later");
});

test.each([
  ["inside the project", "packages/core"],
  ["that holds the project", ".."],
])("a save in a package %s, with a build of its own, is in the next answer", async (_, path) => {
  const files = Object.entries(library("core", { built: true })).map(([name, text]) => [
    name.replace("../core", path),
    text,
  ]);
  const where = serverUsing({ core: `file:${path}` }, Object.fromEntries(files));
  runIn(where, ".", [...NPM, "install"]);
  const client = await expectSavesToAnswer(where, `${path}/src/index.js`);
  expect(where.starts(), client.stderr).toHaveLength(3);
});
