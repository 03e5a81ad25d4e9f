import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generateSchemas } from "../scripts/write-schema.ts";
import { run, start } from "./support/command.ts";
import { NODE, project, source } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";

const RUN = `[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;
const dev = (where, flags = [], env = {}) => rawClient(start(["dev", ...flags], where, env)).initialize();

test("an unchanged synf.toml gets synf's defaults, from another folder", async () => {
  const where = project(null, {
    "app/synf.toml": 'language = "typescript"\n[build]\n[run]\n[watch]\n',
    "app/package.json": '{"type":"module","scripts":{"build":"mkdir -p build && cp src/index.js build"}}',
    "app/src/index.js": source({ resources: ["a://b"] }),
  });
  const client = await dev(where, ["app"]);
  await client.request("resources/subscribe", { uri: "a://b" });
  where.write("app/src/index.js", source({ version: "two", resources: ["a://b"] }));
  expect(await client.text("version")).toBe("two");
  expect(where.received("resources/subscribe")).toHaveLength(1);
});

test("synf's keys fall back one by one, and subscriptions are resent when asked", async () => {
  const config =
    'language = "typescript"\nresend_resource_subscriptions = true\n[build]\ncommand = ""\n[run]\nargs = ["server.mjs"]\n';
  const where = project(source({ resources: ["a://b"] }), {
    "synf.toml": `${config}[watch]\ndefault_paths = ["server.mjs"]\nextra_paths = ["missing"]\n`,
  });
  const client = await dev(where);
  await client.request("resources/subscribe", { uri: "a://b" });
  const pid = await client.text("pid");
  where.write("src/unwatched.js", "");
  expect(await client.text("pid")).toBe(pid);
  where.write("missing/a.js", "");
  expect(await client.text("pid")).not.toBe(pid);
  expect(where.received("resources/subscribe")).toHaveLength(2);
});

test("reloaderoo.toml sets variables, ignores, a prefix and the proxy's settings, and an edit of it takes effect", async () => {
  const config = (name, value) =>
    `name = "${name}"\nenv_files = ["app.env"]\n${RUN}[env]\nA = ${value}\n[watch]\nignore = ["notes"]\n[proxy]\ndev_tools = "restart"\n`;
  const where = project(source(), {
    "reloaderoo.toml": config("one", 1),
    "synf.toml": "not read",
    "app.env": "A=file\nB=file\n",
  });
  const client = await dev(where, [], { A: "inherited" });
  expect(await client.toolNames()).toEqual(["one_version", "one_restart_server"]);
  expect([await client.text("one_env", { name: "A" }), await client.text("one_env", { name: "B" })]).toEqual([
    "1",
    "file",
  ]);
  where.write("notes/a.md", "");
  await client.call("one_version");
  expect(where.starts()).toHaveLength(1);

  where.write("reloaderoo.toml", "name = \n");
  expect(await client.text("one_version")).toMatch(/reloaderoo\.toml, line 1/);
  where.write("reloaderoo.toml", config("two", '"é"'));
  expect(await client.text("two_env", { name: "A" })).toBe("é");
  expect(await client.toolNames()).toEqual(["two_version", "two_restart_server"]);
});

test("flags go over variables, and variables over the file", async () => {
  const where = project(source(), {
    "reloaderoo.toml": `${RUN}[proxy]\nmax_restarts = 1\nrestart_delay = 1\nrestart_timeout = 1000\n`,
  });
  const env = { MCPDEV_PROXY_RESTART_LIMIT: "2", MCPDEV_PROXY_RESTART_DELAY: "2" };
  const { stderr } = await run(["dev", "--dry-run", "-m", "3"], where, { env });
  expect(stderr).toContain("Max Restarts: 3\n  Restart Delay: 2ms\n  Operation Timeout: 1.0s");
});

test("a file with a BOM, CRLF, odd spacing and accents reads as a clean one does", async () => {
  const where = project(source(), {
    "reloaderoo.toml": `\uFEFF# café\n\n\t${RUN}  [ env ]  \nA\t=  'crème' # brûlée`.replaceAll("\n", "\r\n"),
  });
  expect(await (await dev(where)).text("env", { name: "A" })).toBe("crème");
});

test.each([
  ['language = "cobol"', /reloaderoo\.toml: language must be one of typescript/],
  [`${RUN}[proxy]\nmax_restarts = 99`, /reloaderoo\.toml: proxy\.max_restarts must be between 0 and 10/],
  ['[run]\ncommand = "a"\nargs = "b"', /reloaderoo\.toml: run\.args must be an array of strings/],
  ['[env]\nKEY = "hunter2hunter2"\nOTHER = oops', /reloaderoo\.toml, line 3, column 9/],
  ['[run]\ncomand = "a"', /set language, or command under \[run\].*Did you mean command/],
  [Buffer.from("# caf\xe9\n", "latin1"), /is not UTF-8 text/],
])("a config error names the place: %s", async (content, message) => {
  const { code, stderr } = await run(["dev"], project(source(), { "reloaderoo.toml": content }));
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toContain("hunter2");
});

test("an unknown key warns and suggests the nearest", async () => {
  const client = await dev(project(source(), { "reloaderoo.toml": `${RUN}[watch]\nextra_path = []\n` }));
  await client.logged(/WARNING.*Unknown key watch\.extra_path\. Did you mean extra_paths/);
  expect(await client.text("version")).toBe("one");
});

test("with no config file, dev uses what init would detect and says so", async () => {
  const where = project(source(), { "package.json": '{"main":"server.mjs"}' });
  const client = await dev(where);
  await client.logged(/No reloaderoo\.toml here/);
  where.edit({ version: "two" });
  expect(await client.text("version")).toBe("two");
  for (const file of ["lib/util.js", ".env"]) {
    const pid = await client.text("pid");
    where.write(file, "");
    expect(await client.text("pid"), file).not.toBe(pid);
  }
});

test("the shipped JSON Schema is current (npm run generate)", () => {
  for (const [name, schema] of Object.entries(generateSchemas()))
    expect(JSON.parse(readFileSync(new URL(`../${name}`, import.meta.url), "utf8"))).toEqual(schema);
});
