import { existsSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { run } from "./support/command.ts";
import { expectEditLoop } from "./support/init.ts";
import { NODE, project, REPOSITORY, source } from "./support/project.ts";
import { HAS_TERMINAL, onTerminal } from "./support/terminal.ts";

const json = JSON.stringify;
const configOf = (where) => structuredClone(parse(where.read("reloaderoo.toml")));
const lineOf = ({ command, args }) => [command, ...args].join(" ");

/** Runs `init` with only the named programs on PATH, so that the machine's own toolchains do not matter. */
async function init(files, flags = ["--yes"], programs = []) {
  const where = project(null, files);
  for (const program of programs) where.write(`../tools/${program}`, "", 0o755);
  return Object.assign(await run(["init", ...flags], where, { env: { PATH: where.path("../tools") } }), { where });
}

const GO_MAIN = "package main\n\nfunc main() {}\n";
const PYPROJECT = '[project]\nname = "weather"\n[project.scripts]\nweather = "weather.server:main"\n';
const BUILD_SYSTEM = '[build-system]\nrequires = ["hatchling"]\n';
const FASTMCP = 'from mcp.server.fastmcp import FastMCP\napp = FastMCP("x")\n';
const TSC = { "tsconfig.json": '{ // comment\n "compilerOptions": { "outDir": "./lib/", } }', "src/index.ts": "" };
const PLAIN = { "server.mjs": source() };

describe("detection", () => {
  test.each([
    {
      name: "bin, built by the lock file's package manager",
      files: {
        ...TSC,
        "package.json": json({ bin: { x: "./lib/index.js" }, scripts: { build: "tsc" } }),
        "pnpm-lock.yaml": "",
      },
      language: "typescript",
      build: "pnpm run build",
      run: "node lib/index.js",
      ignore: ["./lib"],
    },
    {
      name: "a start script, with its flags and without its watcher",
      files: {
        "package.json": json({ main: "a.js", scripts: { start: 'node --watch -r ./env.js "my app.js" stdio' } }),
        "a.js": "",
        "my app.js": "",
      },
      language: "javascript",
      run: "node -r ./env.js my app.js stdio",
    },
    {
      name: "exports and packageManager",
      files: {
        "package.json": json({
          packageManager: "yarn@4.1.0",
          exports: { ".": { types: "./out/a.d.ts", import: "./out/a.js" } },
          scripts: { build: "tsup" },
        }),
      },
      build: "yarn run build",
      run: "node out/a.js",
      ignore: ["./out"],
    },
    {
      name: "tsx when there is no build",
      files: { ...TSC, "package.json": json({ main: "lib/index.js", devDependencies: { tsx: "4" } }) },
      run: "node --import tsx src/index.ts",
    },
    {
      name: "tsc when there is no build script and no tsx",
      files: { ...TSC, "package.json": json({ main: "lib/index.js", devDependencies: { typescript: "5" } }) },
      build: "./node_modules/.bin/tsc",
      run: "node lib/index.js",
    },
    {
      name: "the main that npm init leaves behind",
      files: { ...TSC, "package.json": json({ main: "index.js", scripts: { build: "tsc" } }) },
      build: "npm run build",
      run: "node lib/index.js",
    },
    {
      name: "a launcher that is source, beside the build's output",
      files: { ...TSC, "bin/cli.js": "", "package.json": json({ bin: "bin/cli.js", scripts: { build: "tsc" } }) },
      build: "npm run build",
      run: "node bin/cli.js",
      ignore: ["./lib"],
    },
    {
      name: "Bun",
      files: { "package.json": json({ module: "index.ts" }), "index.ts": "", "bun.lock": "" },
      run: "bun index.ts",
    },
    {
      name: "Deno",
      files: { "deno.jsonc": json({ tasks: { dev: "deno run --watch --allow-net main.ts" } }), "main.ts": "" },
      run: "deno run --allow-net main.ts",
    },
    { name: "a lone script", files: PLAIN, language: "javascript", run: "node server.mjs" },
    {
      name: "a uv package",
      files: { "pyproject.toml": PYPROJECT + BUILD_SYSTEM, "uv.lock": "" },
      language: "python",
      build: "uv sync --inexact",
      run: "uv run weather",
    },
    {
      name: "a script in a venv",
      files: { "pyproject.toml": PYPROJECT, ".venv/bin/python": "", "src/weather/server.py": "" },
      programs: ["uv"],
      run: "./.venv/bin/python -c import sys; sys.path.insert(0, 'src'); from weather.server import main; sys.exit(main())",
    },
    {
      name: "the file that imports mcp, not the main.py of uv init",
      files: { "pyproject.toml": '[project]\nname = "x"', "main.py": "", "weather.py": `${FASTMCP}app.run()` },
      programs: ["uv"],
      build: "uv sync --inexact",
      run: "uv run python weather.py",
    },
    { name: "a lone server.py", files: { "server.py": "" }, run: "python3 server.py" },
    {
      name: "a Go command, beside a package.json that runs nothing",
      files: {
        "package.json": "{}",
        "go.mod": "module x",
        "cmd/migrate/main.go": GO_MAIN,
        "cmd/x-mcp/main.go": GO_MAIN,
        "ui/ui.go": "package ui\n//go:embed all:static\n",
      },
      language: "golang",
      build: "go build -o .reloaderoo/server ./cmd/x-mcp",
      run: "./.reloaderoo/server",
      watch: ["ui/static"],
    },
    {
      name: "a Cargo workspace",
      files: {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]',
        "crates/core/Cargo.toml": '[package]\nname = "core"',
        "crates/app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nserde = "1"',
        "crates/app/src/main.rs": "",
      },
      language: "rust",
      build: "cargo build --quiet --package app --bin app",
      run: "cargo run --quiet --package app --bin app",
    },
    {
      name: "Gradle's application plugin",
      files: {
        gradlew: "",
        "settings.gradle.kts": 'rootProject.name = "weather"',
        "build.gradle.kts": "plugins {\n  application\n}",
        "src/main/kotlin/com/example/Main.kt": "",
      },
      language: "kotlin",
      build: "./gradlew --quiet :installDist",
      run: "./build/install/weather/bin/weather",
    },
    {
      name: "Spring Boot in a Gradle subproject",
      files: {
        "settings.gradle": "include 'app'",
        "app/build.gradle": "plugins {\n  id 'org.springframework.boot' version '3.4.0'\n}\nversion = '0.1'",
      },
      language: "java",
      build: "gradle --quiet :app:bootJar",
      run: "java -jar app/build/libs/app-0.1.jar",
    },
    {
      name: "Maven",
      files: {
        "pom.xml": "<project/>",
        "src/main/java/com/example/App.java":
          "package com.example;\nclass App { public static void main(String[] a) {} }",
      },
      language: "java",
      build: "mvn --quiet --batch-mode clean compile dependency:copy-dependencies -DincludeScope=runtime",
      run: `java -cp target/classes${delimiter}target/dependency/* com.example.App`,
    },
    {
      name: ".NET",
      files: { "src/Core/Core.csproj": "<Project/>", "src/App/App.csproj": "<OutputType>Exe</OutputType>" },
      language: "dotnet",
      build: "dotnet build src/App/App.csproj --nologo --output .reloaderoo",
      run: "dotnet ../../.reloaderoo/App.dll",
    },
  ])("$name", async ({ name: _, files, programs, ...expected }) => {
    const { code, stderr, where } = await init(files, ["--yes"], programs);
    expect(code, stderr).toBe(0);
    const { language, build, run, watch } = configOf(where);
    expect({
      language,
      build: lineOf(build),
      run: lineOf(run),
      watch: watch.extra_paths,
      ignore: watch.ignore,
    }).toMatchObject({
      build: "",
      ...expected,
    });
  });

  test.each([
    ["package.json", json({ bin: "café.js" }, null, 2), "node café.js"],
    ["pyproject.toml", `${PYPROJECT}${BUILD_SYSTEM}[tool.uv]\n`, "uv run weather"],
  ])("reads %s with a BOM and CRLF", async (name, text, expected) => {
    const { where } = await init({ [name]: `\uFEFF${text.replaceAll("\n", "\r\n")}`, "café.js": "" });
    expect(lineOf(configOf(where).run)).toBe(expected);
  });

  test.each([
    ["an empty folder", {}, /has no package\.json.*\[run\]/s],
    ["TypeScript that nothing runs", { "package.json": "{}", "index.ts": "" }, /npm add -D tsx/],
    ["several programs", { "go.mod": "", "a/a.go": GO_MAIN, "b/b.go": GO_MAIN }, /several programs \(a, b\)/],
    ["a broken package.json", { "package.json": '{\n"a": }', ...PLAIN }, /package\.json, line 2/],
    ["a broken pyproject.toml", { "pyproject.toml": "\n[project" }, /pyproject\.toml, line 2/],
  ])("says what is wrong with %s", async (_, files, message) => {
    const { code, stderr, where } = await init(files);
    expect([code, existsSync(where.path("reloaderoo.toml"))]).toEqual([1, false]);
    expect(stderr).toMatch(message);
  });
});

describe("flags", () => {
  test("without a terminal it needs --yes or --language", async () => {
    const { code, stderr, where } = await init(PLAIN, []);
    expect([code, existsSync(where.path("reloaderoo.toml"))]).toEqual([1, false]);
    expect(stderr).toMatch(/no terminal.*--yes/);
  });

  test("--language picks among a folder's projects, and takes go", async () => {
    const files = { ...PLAIN, "package.json": "{}", "go.mod": "", "main.go": GO_MAIN };
    const { where, stderr } = await init(files, ["--language", "go"]);
    expect(configOf(where).language).toBe("golang");
    expect(stderr).toMatch(/go cannot be run from here.*\.gitignore/s);
    expect((await init(files, ["--language", "rust"])).stderr).toContain("no Cargo.toml");
    expect((await init(files, ["--language", "cobol"])).stderr).toContain("must be one of");
  });

  test("only --force overwrites", async () => {
    const { code, stderr, where } = await init({ ...PLAIN, "reloaderoo.toml": "# mine" });
    expect([code, where.read("reloaderoo.toml")]).toEqual([1, "# mine"]);
    expect(stderr).toContain("--force");
    await run(["init", "--yes", "--force"], where);
    expect(configOf(where).language).toBe("javascript");
  });

  test("says that the new file hides a synf.toml", async () => {
    expect((await init({ ...PLAIN, "synf.toml": "" })).stderr).toContain("takes precedence over the synf.toml");
  });

  test("dev knows every commented-out key", async () => {
    const { where } = await init({ ...PLAIN, ".env": "" });
    where.write("reloaderoo.toml", where.read("reloaderoo.toml").replace(/^# (\w+ = )/gm, "$1"));
    expect(configOf(where).proxy.max_restarts).toBe(3);
    const { code, stderr } = await run(["dev", "--dry-run"], where);
    expect(code, stderr).toBe(0);
    expect(stderr).not.toMatch(/unknown/i);
  });
});

test.runIf(HAS_TERMINAL).each([
  ["Enter", "\r", true],
  ["y after a typo", "t\ry\r", true],
  ["n", "n\r", false],
  ["Ctrl-C", "\x03", false],
  ["Ctrl-D", "\x04", false],
])("on a terminal, %s", async (_, keys, written) => {
  const where = project();
  const terminal = onTerminal(["init"], where);
  await expect.poll(() => terminal.screen).toMatch(/node server\.mjs.*\[Y\/n\]/s);
  expect(existsSync(where.path("reloaderoo.toml"))).toBe(false);
  terminal.type(keys);
  expect([await terminal.exited, existsSync(where.path("reloaderoo.toml"))]).toEqual([written ? 0 : 1, written]);
});

describe("init, dev and edits", () => {
  // In a folder named like the output, which must not be ignored with it.
  const file = "src/build/word.ts";

  function typescriptProject(manifest) {
    const where = project(null, {
      "package.json": json({ type: "module", ...manifest }),
      "tsconfig.json": json({
        compilerOptions: { module: "nodenext", rootDir: "src", outDir: "build", skipLibCheck: true, types: ["node"] },
      }),
      [file]: 'export const word: string = "first";\n',
      "src/index.ts": `
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
        import { word } from "./build/word.js";
        const server = new McpServer({ name: "words", version: "1" });
        server.registerTool("answer", {}, () => ({ content: [{ type: "text", text: word }] }));
        await server.connect(new StdioServerTransport());`,
    });
    symlinkSync(join(REPOSITORY, "node_modules"), where.path("node_modules"), "junction");
    where.env.PATH = [dirname(NODE), process.env.PATH].join(delimiter);
    where.env.npm_config_update_notifier = "false";
    return where;
  }

  test("with tsc", async () => {
    const where = typescriptProject({ bin: "build/index.js", scripts: { build: "tsc" } });
    await expectEditLoop(where, { file, broken: "export const count: number = word;", complaint: /word\.ts.*TS2322/ });
  });

  test("with tsx", async () => {
    const where = typescriptProject({ scripts: { start: "tsx watch src/index.ts" } });
    await expectEditLoop(where, { file, broken: "const = ;", complaint: /word\.ts:3/ });
  });
});
