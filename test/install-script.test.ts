import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { listen } from "./fixtures/http-servers.mjs";
import { startProcess } from "./support/command.ts";
import { project, REPOSITORY } from "./support/project.ts";

const NAME = `reloaderoo-${process.platform}-${process.arch}`;
const PROGRAM = "#!/bin/sh\necho 9.9.9\n";
const sumLine = (content, name = NAME) => `${createHash("sha256").update(content).digest("hex")}  ${name}\n`;
const releaseOf = (program, name = NAME) => ({
  [name]: program,
  SHA256SUMS: sumLine("notes", `${name}.NOTICES.txt`) + sumLine(program, name),
});

async function serve(files) {
  const { origin } = await listen(({ url }, response) => {
    const content = files[url.replace("/v9/", "")];
    response.writeHead(content === undefined ? 404 : 200).end(content);
  });
  return `${origin}/v9`;
}

async function install(where, args, env = {}) {
  const script = ["sh", join(REPOSITORY, "scripts/install.sh"), ...args];
  const started = startProcess(script, where, { HOME: where.dir, no_proxy: "127.0.0.1", ...env });
  const [stdout] = await Promise.all([text(started.child.stdout), started.closed]);
  return { code: await started.exited, stdout, stderr: started.stderr };
}

function pretendSystem(where, system, machine) {
  where.write("fake/uname", `#!/bin/sh\n[ "$1" = -s ] && echo ${system} || echo ${machine}\n`, 0o755);
  return { PATH: `${where.path("fake")}:${process.env.PATH}` };
}

test("installs into ~/.local/bin, and says when that is not on PATH", async () => {
  const where = project(null);
  const { code, stdout } = await install(where, [], { RELOADEROO_BASE_URL: await serve(releaseOf(PROGRAM)) });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Installed reloaderoo 9\.9\.9 .*\nAdd .*\.local\/bin to your PATH/);
  expect(where.read(".local/bin/reloaderoo")).toBe(PROGRAM);
});

test("replaces an older copy in --dir", async () => {
  const where = project(null, { "my bin/reloaderoo": "older" });
  await install(where, ["--base-url", `${await serve(releaseOf(PROGRAM))}/`, "--dir=my bin"]);
  expect(where.read("my bin/reloaderoo")).toBe(PROGRAM);
  expect(readdirSync(where.path("my bin"))).toEqual(["reloaderoo"]);
});

test.each([
  ["a wrong sum", { ...releaseOf(PROGRAM), [NAME]: "#!/bin/sh\ntouch ran\n" }, "does not match its SHA-256 sum"],
  ["a missing sum", { [NAME]: PROGRAM, SHA256SUMS: sumLine(PROGRAM, "other") }, "has no sum for"],
  ["no file of sums", { [NAME]: PROGRAM }, "Could not download"],
  ["a missing executable", { SHA256SUMS: sumLine(PROGRAM) }, "Could not download"],
  ["an executable that does not run", releaseOf("#!/bin/sh\nexit 1\n"), "does not run on this machine"],
])("%s installs nothing and keeps the older copy", async (_, files, message) => {
  const where = project(null, { "bin/reloaderoo": "older" });
  const result = await install(where, ["--base-url", await serve(files), "--dir", "bin"]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(readdirSync(where.path("bin"))).toEqual(["reloaderoo"]);
  expect(where.read("bin/reloaderoo")).toBe("older");
  expect(existsSync(where.path("ran"))).toBe(false);
});

test.each([
  ["Linux", "aarch64", "reloaderoo-linux-arm64", "reloaderoo"],
  ["Darwin", "arm64", "reloaderoo-darwin-arm64", "reloaderoo"],
  ["Darwin", "x86_64", "reloaderoo-darwin-x64", "reloaderoo"],
  ["MINGW64_NT-10.0", "x86_64", "reloaderoo-windows-x64.exe", "reloaderoo.exe"],
])("%s on %s gets %s", async (system, machine, name, installed) => {
  const where = project(null);
  const args = ["--base-url", await serve(releaseOf(PROGRAM, name)), "--dir", "bin"];
  await install(where, args, pretendSystem(where, system, machine));
  expect(where.read(`bin/${installed}`)).toBe(PROGRAM);
});

test("a system with no executable is sent to the npm package", async () => {
  const where = project(null);
  const result = await install(where, ["--base-url", await serve({})], pretendSystem(where, "FreeBSD", "amd64"));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("Use the npm package") });
});

test.each([
  [[], "--base-url or RELOADEROO_BASE_URL"],
  [["--dir"], "--dir needs a value"],
  [["--nope"], "Unknown argument '--nope'"],
])("refuses the arguments %j", async (args, message) => {
  const result = await install(project(null), args, { RELOADEROO_BASE_URL: "" });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
