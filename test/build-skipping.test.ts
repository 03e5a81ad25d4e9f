import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { run } from "./support/command.ts";
import { dev } from "./support/dev.ts";
import { project, source, waitFor } from "./support/project.ts";
import { sessionsIn } from "./support/sessions.ts";
import { config, manifest } from "./support/typescript.ts";

const BUILD = `import fs from "node:fs";
import "dep/deep.js";
console.log("Building now");
const text = fs.readFileSync("input.txt", "utf8") + fs.readFileSync("../outside.txt", "utf8");
fs.existsSync("../optional.txt");
if (text.includes("SLOW")) { fs.writeFileSync("../reached", ""); ${waitFor("go")} }
if (fs.existsSync("/dev/null") && text.includes("TYPO")) process.exit(1);
fs.mkdirSync("dist", { recursive: true });
fs.writeFileSync("dist/output.txt", text);`;

function buildable() {
  const where = project(source(), {
    "package.json": manifest({ build: "node build.mjs && cp asset.txt ../shared/*.txt dist" }),
    "reloaderoo.toml": config(),
    "build.mjs": BUILD,
    ...{ "input.txt": "one", "asset.txt": "", "../outside.txt": "", "../shared/a.txt": "", "../linked/a.txt": "" },
    ...{
      "node_modules/dep/package.json": "{}",
      "node_modules/dep/deep.js": "",
      "node_modules/other/package.json": "{}",
    },
  });
  symlinkSync("../../linked", where.path("node_modules/linked"));
  utimesSync(where.path("input.txt"), 1000, 1000);
  const builds = async (args = [], env = {}) =>
    (await run(["inspect", "ping", ...args], where, { env })).stderr.includes("Building now");
  const records = join(where.env.XDG_CACHE_HOME, "reloaderoo/builds");
  return Object.assign(where, { builds, record: () => join(records, readdirSync(records)[0]) });
}

describe.skipIf(process.platform === "win32")("a build at the start", () => {
  test("is skipped until something changes, and then again", async () => {
    const where = buildable();
    expect([await where.builds(), await where.builds()]).toEqual([true, false]);
    const rewrite = (change) => writeFileSync(where.record(), change(readFileSync(where.record(), "utf8")));
    const changes = {
      "an input, with its size and time kept": () => {
        where.write("input.txt", "two");
        utimesSync(where.path("input.txt"), 1000, 1000);
      },
      "an input outside the project": () => where.write("../outside.txt", "new"),
      "a file that it looked for": () => where.write("../optional.txt", ""),
      "an input of a program that is not Node": () => where.write("asset.txt", "new"),
      "a new file in a folder that a step names": () => where.write("../shared/b.txt", ""),
      "a new file": () => where.write("src/new.txt", ""),
      "a deleted file": () => rmSync(where.path("src/new.txt")),
      "an altered output": () => where.write("dist/output.txt", "altered"),
      "a removed output": () => rmSync(where.path("dist/asset.txt")),
      "a module that it loads": () => where.write("node_modules/dep/deep.js", "// patched"),
      "an installed package": () => where.write("node_modules/other/package.json", "{ }"),
      "a linked package": () => where.write("../linked/a.txt", "new"),
      "npm's settings": () => where.write("../.npmrc", "fund=false"),
      "a record of another version": () => rewrite((text) => text.replace(/"format":\d+/, '"format":0')),
      "a damaged record": () => rewrite((text) => text.slice(0, 100)),
    };
    for (const [title, change] of Object.entries(changes)) {
      change();
      expect([await where.builds(), await where.builds()], title).toEqual([true, false]);
    }
  });

  test("runs for --rebuild, another command or another environment, and its record is private", async () => {
    const where = buildable();
    await where.builds();
    expect([await where.builds(["--rebuild"]), await where.builds()]).toEqual([true, false]);
    expect(await where.builds([], { TOKEN: "a-secret-value" })).toBe(true);
    expect(readFileSync(where.record(), "utf8")).not.toContain("a-secret-value");
    expect(statSync(where.record()).mode & 0o777).toBe(0o600);
    expect(await where.builds(["--build", "node build.mjs"], { TOKEN: "a-secret-value" })).toBe(true);
  });

  test("runs again after it failed", async () => {
    const where = buildable();
    where.write("input.txt", "TYPO");
    expect([await where.builds(), await where.builds()]).toEqual([true, true]);
  });

  test.each([
    ["edited", (where) => where.write("input.txt", "two")],
    ["deleted", (where) => rmSync(where.path("input.txt"))],
  ])("runs again if an input was %s while it ran", async (_, change) => {
    const where = buildable();
    where.write("input.txt", "SLOW");
    const first = where.builds();
    await expect.poll(() => readdirSync(where.path(".."))).toContain("reached");
    change(where);
    where.release("go");
    expect([await first, await where.builds()]).toEqual([true, true]);
  });

  test("always runs if no Node process tells what it reads", async () => {
    const where = buildable();
    const args = ["--build", "echo Building now"];
    expect([await where.builds(args), await where.builds(args)]).toEqual([true, true]);
  });

  test.each([
    ["a shell script", "node build.mjs && sh other.sh"],
    ["shell syntax", "node build.mjs; sh other.sh"],
    ["a program that Node starts", `node build.mjs && node -e "child_process.execSync('sh other.sh')"`],
    ["a program that Node starts in the background", `node build.mjs && node -e "child_process.exec('sh other.sh')"`],
    ["a connection", "node build.mjs && node connect.cjs"],
  ])("always runs if it involves %s, whose input cannot be known", async (_, line) => {
    const where = buildable();
    where.write("other.sh", "cat ../unnamed.txt > dist/other.txt");
    where.write("../unnamed.txt", "");
    where.write(
      "connect.cjs",
      `const net = require("net"), server = net.createServer((socket) => socket.end(() => server.close()));
server.listen(0, "127.0.0.1", () => net.connect(server.address().port, "127.0.0.1").resume());`,
    );
    where.write("package.json", manifest({ build: line }));
    expect([await where.builds(), await where.builds()]).toEqual([true, true]);
  });

  test("is skipped with a bundler that is a native program, until a source changes", async () => {
    const where = buildable();
    const esbuild = JSON.stringify(import.meta.resolve("esbuild"));
    const bundle = '{ entryPoints: ["main.js"], outdir: "dist", bundle: true }';
    where.write("build.mjs", `console.log("Building now"); await (await import(${esbuild})).build(${bundle});`);
    where.write("package.json", manifest({ build: "node build.mjs" }));
    where.write("main.js", "1");
    expect([await where.builds(), await where.builds()]).toEqual([true, false]);
    where.write("main.js", "2");
    expect(await where.builds()).toBe(true);
  });

  test("is skipped by dev, which still builds for restart_server and saves, and leaves a record", async () => {
    const where = buildable();
    await where.builds();
    const client = await dev(where);
    const count = () => client.stderr.split("Building now").length - 1;
    await client.call("version");
    await client.logged(/so it is skipped/);
    expect(count()).toBe(0);
    where.write("input.txt", "two");
    await client.call("version");
    expect(where.read("dist/output.txt")).toBe("two");
    await client.restart();
    await expect.poll(count).toBe(2);
    client.child.kill();
    await client.exited;
    expect(await where.builds()).toBe(false);
    await (await dev(where, ["--rebuild"])).logged(/Building now/);
  });

  test("is skipped by check, unless an input has changed or --rebuild is given", async () => {
    const where = buildable();
    const builds = async (...flags) => {
      const { code, stderr } = await run(["check", ...flags], where);
      expect(code, stderr).toBe(0);
      return stderr.includes("Building now");
    };
    expect([await builds(), await builds(), await builds("--rebuild")]).toEqual([true, false, true]);
    where.write("input.txt", "two");
    expect([await builds(), await builds(), await where.builds()]).toEqual([true, false, false]);
    expect(where.read("dist/output.txt")).toBe("two");
  });

  test("is skipped by a session, which builds once for each --rebuild and `session restart`", async () => {
    const where = buildable();
    const { text, manage } = sessionsIn(where);
    const buildsAfter = async (...flags) => {
      await text("version", ...flags);
      return (await manage("logs", "s")).stdout.split("Building now").length - 1;
    };
    await where.builds();
    expect(await buildsAfter()).toBe(0);
    await manage("restart", "s");
    expect([await buildsAfter(), await buildsAfter("--rebuild"), await buildsAfter()]).toEqual([1, 2, 2]);
    await manage("stop", "s");
    expect(await where.builds()).toBe(false);
    expect([await buildsAfter("--rebuild"), await buildsAfter("--rebuild")]).toEqual([1, 2]);
    await manage("stop", "s");
    where.write("input.txt", "two");
    expect([await buildsAfter(), where.read("dist/output.txt")]).toEqual([1, "two"]);
  });
});
