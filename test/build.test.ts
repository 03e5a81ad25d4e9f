import { expect, test } from "vitest";
import { textOf } from "./support/command.ts";
import { expectGone, isAlive, NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { HAS_TERMINAL, onTerminal } from "./support/terminal.ts";

/** Copies server.mjs to `output`, unless it holds one of the words below. */
const compiler = (output, extra = "") => `
import * as fs from "node:fs";
const code = fs.readFileSync("server.mjs", "utf8");
fs.appendFileSync("../builds", process.pid + "\\n");
if (code.includes("TYPO")) {
  // One stream, because two pipes may be read in either order.
  for (let line = 0; line < 400; line++) console.error("Compiling dependency number " + line);
  console.error("server.mjs:1: error: TYPO is not a word");
  for (let line = 0; line < 2000; line++) console.error("note: follow-up " + line);
  process.exitCode = 2;
} else {
  if (code.includes("SLOW")) { ${waitFor("go")} }
  fs.mkdirSync("${output}", { recursive: true });
  fs.writeFileSync("${output}/server.mjs", code ${extra});
}`;

async function building({
  flags = ["--watch", "."],
  output = "dist",
  extra = "",
  server = source({ resources: ["a://b"], prompts: ["p"] }),
} = {}) {
  const where = project(server, { "compile.mjs": compiler(output, extra), "../builds": "", "a.js": "" });
  const client = await proxy(where, [...flags, "--build", `"${NODE}" compile.mjs && echo built`], {
    command: [NODE, `${output}/server.mjs`],
  });
  return { where, client, builds: () => where.read("../builds").split("\n").filter(Boolean) };
}

test("the build runs in a shell before the first start and on restart_server, but not after a crash", async () => {
  const { where, client, builds } = await building({ flags: ["-d", "0"] });
  expect(await client.text("version")).toBe("one");
  where.edit({ version: "two" });
  await client.restart();
  await client.call("crash");
  expect(await client.text("version")).toBe("two");
  expect(builds()).toHaveLength(2);
  await client.logged(/^built$/m);
});

test("a failed build keeps the old process, and calls get the compiler's first errors until one succeeds", async () => {
  const { where, client } = await building();
  const pid = await client.text("pid");
  where.edit("TYPO");
  const result = await client.call("version");
  expect(result.isError).toBe(true);
  expect(textOf(result)).toMatch(
    /^The build failed: .* exited with code 2[\s\S]*error: TYPO is not a word[\s\S]*more lines: see get_server_logs/,
  );
  expect(textOf(result).length).toBeLessThan(9000);
  expect((await client.request("resources/read", { uri: "a://b" })).error.message).toContain("TYPO");
  expect((await client.request("prompts/get", { name: "p" })).error.message).toContain("TYPO");
  expect(await client.toolNames()).toContain("version");
  expect(await client.text("get_server_logs", { grep: "follow-up 1999|number 0$" })).toMatch(
    /number 0\n.*follow-up 1999/,
  );
  expect(await client.text("restart_server")).toContain("TYPO");
  expect(isAlive(pid)).toBe(true);
  where.edit({ version: "two" });
  expect(await client.text("version")).toBe("two");
});

test("a first build that fails leaves the connection up", async () => {
  const { where, client } = await building({ server: "TYPO" });
  expect(await client.text("version")).toContain("TYPO is not a word");
  where.edit({});
  expect(await client.text("version")).toBe("one");
});

test("a save during a build supersedes it", async () => {
  const { where, client, builds } = await building();
  await client.call("version");
  where.edit({ version: "SLOW" });
  const held = client.text("version");
  await expect.poll(builds).toHaveLength(2);
  where.edit({ version: "three" });
  expect(await held).toBe("three");
  await expectGone([builds()[1]]);
});

test("saves of several files during one build are all kept", async () => {
  const { where, client, builds } = await building();
  await client.call("version");
  where.edit({ version: "SLOW" });
  await expect.poll(builds).toHaveLength(2);
  where.write("a.js", "// edit");
  await expect.poll(builds).toHaveLength(3);
  where.write("b.js", "");
  where.release("go");
  await client.call("version");
  expect(builds()).toHaveLength(4);
});

test("a build is ended at its time limit", async () => {
  const { where, client, builds } = await building({ flags: ["--build-timeout", "1500"] });
  await client.call("version");
  where.edit({ version: "SLOW" });
  expect(await client.text("restart_server")).toContain("did not finish within 1.5s (--build-timeout)");
  await expectGone(builds());
});

const SCRATCH = 'const f = Math.random() + ".mjs"; fs.writeFileSync(f, ""); fs.rmSync(f);';

test.each([
  ["into a usual folder", { output: "out" }],
  ["into any other folder", { output: "emitted" }],
  ["into any other folder, differently each time", { output: "emitted", extra: '+ "//" + Math.random()' }],
  ["a scratch file that it removes again", { extra: `); ${SCRATCH} (0` }],
  ["a file with a new name each time", { extra: '); fs.writeFileSync("app-" + Math.random() + ".js", ""); (0' }],
  ["a folder with a new name each time", { extra: '); fs.writeFileSync(fs.mkdtempSync("run-") + "/a.txt", ""); (0' }],
])("a build that writes %s runs once a save", async (_, options) => {
  const { where, client, builds } = await building(options);
  expect([await client.text("version"), builds().length]).toEqual(["one", 1]);
  where.edit({ version: "two" });
  expect([await client.text("version"), await client.text("version"), builds().length]).toEqual(["two", "two", 2]);
});

test.each([
  ["into a usual folder", { output: "out" }, 1],
  ["a scratch file that it removes again", { extra: `); ${SCRATCH} (0` }, 1],
  ["into any other folder", { output: "emitted" }, 2],
])("with no hook, a build that writes %s settles", async (_, options, times) => {
  const { client, builds } = await building({ ...options, flags: ["--watch", ".", "--no-hooks"] });
  expect([await client.text("version"), await client.text("version"), builds().length]).toEqual(["one", "one", times]);
});

test("with no hook, a build that makes up a new source each time is stopped, and the calls say why", async () => {
  const extra = '); fs.writeFileSync("app-" + Math.random() + ".js", ""); (0';
  const { client, builds } = await building({ extra, flags: ["--watch", ".", "--no-hooks"] });
  expect(builds()).toHaveLength(3);
  expect(await client.text("version")).toMatch(/app-.*\.js keeps changing while the server builds/);
});

test.runIf(HAS_TERMINAL)("a terminal is shown that a long build is still running", async () => {
  const where = project(source(), { "build.mjs": waitFor("go") });
  const terminal = onTerminal(["inspect", "ping", "--build", `"${NODE}" build.mjs`, "--", ...SERVER], where);
  await expect.poll(() => terminal.screen).toMatch(/Building with .*build\.mjs.*: \d\.\ds/);
  where.release("go");
  expect(await terminal.exited).toBe(0);
});
