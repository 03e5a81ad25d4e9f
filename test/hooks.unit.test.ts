import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LogRing } from "../src/child/log-ring.ts";
import { blamesHook, withFileHooks } from "../src/runtime/inject.ts";
import { WarmPool } from "../src/runtime/warm-pool.ts";
import { hookedProject, NODE, PYTHON, RUN } from "./support/hooked.ts";

// Vite does not know `with { type: "text" }`.
vi.mock("../src/runtime/sources.ts", async () => {
  const { readdirSync, readFileSync } = await import("node:fs");
  const names = readdirSync("src/runtime/hooks").filter((name) => /\.(cjs|py)$/.test(name));
  return {
    SOURCES: Object.fromEntries(names.map((name) => [name, readFileSync(`src/runtime/hooks/${name}`, "utf8")])),
  };
});

const TSX = resolve("node_modules/.bin/tsx");
const NODE_MAJOR = Number.parseInt(execFileSync(NODE, ["-p", "process.versions.node"], { encoding: "utf8" }), 10);
const FILES = { a: "old", "dir/x": "1", "dir/sub/y": "2", "../outside": "3", "node_modules/n": "4", ".git/g": "5" };
const TREE = ["dir", "dir/sub", "dir/sub/y", "dir/x"];
const MOVED = ["new", "new/sub", "new/sub/y", "new/x"];

/** Each runtime's server runs a line of code for each line of input, and then answers. */
const RUNTIMES = {
  Node: {
    words: [NODE, "server.mjs"],
    source: `import fs, { readFileSync } from "node:fs";
import fsp from "node:fs/promises";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
const require = createRequire(import.meta.url);
const call = (name, ...args) => promisify(fs[name])(...args);
for await (const line of createInterface({ input: process.stdin })) {
  console.log(await eval("(async () => {" + line + "})()").then((value) => value ?? "ok", (error) => error.code ?? error.message));
}`,
    reads: [
      ['readFileSync("a", "utf8"); readFileSync("./dir/../a")', ["a"]],
      ['try { readFileSync("x") } catch {} process.chdir("dir"); readFileSync("x")', ["x", "dir/x"]],
      ['await call("readFile", Buffer.from("a"))', ["a"]],
      ['await fsp.readFile(new URL("a", require("url").pathToFileURL("x")))', ["a"]],
      ['await fs.createReadStream("a").toArray()', ["a"]],
      [
        'await (await fsp.open("a", "r+")).close(); fs.openSync("dir/x", "a+"); fs.openSync("dir/sub/y", "a")',
        ["a", "dir/x"],
      ],
      ['fs.copyFileSync("a", "../copy")', ["a"]],
      ['await fsp.readFile("no").catch(() => {})', ["no"]],
      ['fs.existsSync("a"); fs.existsSync("n1"); fs.statSync("n2", { throwIfNoEntry: false })', ["n1", "n2"]],
      [
        'await fsp.access("a"); await call("access", "a"); await Promise.allSettled([fsp.access("n1"), call("stat", "n2")])',
        ["n1", "n2"],
      ],
      ['try { require("./no.json") } catch {}', ["no.json"]],
      ['try { process.dlopen({}, require("path").resolve("a")) } catch {}', ["a"]],
      ['for (const each of ["../outside", "node_modules/n", ".git/g"]) readFileSync(each)', []],
    ],
    lists: [
      ['fs.readdirSync("dir"); await fsp.readdir("dir/")', ["dir"]],
      ['await (await fsp.opendir(".")).close()', ["."]],
      ['fs.readdirSync("dir", { recursive: true })', ["dir", "dir/sub"]],
      ...(NODE_MAJOR < 22
        ? []
        : ['fs.globSync("dir/**")', 'await Array.fromAsync(fsp.glob("dir/**"))'].map((code) => [
            code,
            ["dir", "dir/sub"],
          ])),
    ],
    changes: [
      ['fs.writeFileSync("a", "text")', ["a"], true],
      ['await call("writeFile", "new", "text")', ["new"], true],
      ['await Promise.all([fsp.writeFile("a", "one"), fsp.writeFile("a", "two")])', ["a"], true],
      ['fs.writeFileSync("a", Buffer.alloc(65537))', ["a"], false],
      ['await fsp.writeFile("no/a", "text").catch(() => {})', ["no/a"], false],
      ['try { fs.writeFile("a", 1, () => {}) } catch {}', ["a"], true],
      ['fs.appendFileSync("a", "more")', ["a"], false],
      ['await call("appendFile", "a", "more")', ["a"], false],
      ['await fsp.writeFile("a", "more", { flag: "a" })', ["a"], false],
      ['await fsp.truncate("a")', ["a"], false],
      ['fs.utimesSync("a", 5, 5)', ["a"], false],
      ['await pipeline(["one", "two"], fs.createWriteStream("a"))', ["a"], true],
      ['const file = await fsp.open("a", "r+"); await file.write("x"); await file.close()', ["a"], true],
      ['await pipeline(["one"], (await fsp.open("a", "w")).createWriteStream())', ["a"], true],
      ['globalThis.file = await fsp.open("a", "a"); await file.appendFile("x")', ["a"], false],
      ['const fd = fs.openSync("a", "w"); fs.writeSync(fd, "x"); fs.writeSync(fd, "y")', ["a"], false],
      ['await fsp.copyFile("a", "new"); fs.linkSync("a", "link")', ["link", "new"], true],
      ['fs.writeFileSync("tmp", "text"); await fsp.rename("tmp", "a")', ["a", "tmp"], true],
      ['fs.mkdirSync("dir/new/sub", { recursive: true })', ["dir/new", "dir/new/sub"], false],
      ['await call("unlink", "a")', ["a"], false],
      ['fs.renameSync("dir", "new")', [...TREE, ...MOVED], true],
      ['fs.cpSync("dir", "new", { recursive: true })', MOVED, true],
      ['await fsp.rm("dir", { recursive: true })', TREE, false],
    ],
    burst: 'for (let n = 0; n < 300; n++) readFileSync("many/" + n)',
    oddCalls: [
      "fs.readFileSync()",
      'fs.writeFileSync("a\\0", "")',
      "fs.rename(1, 2)",
      "await fsp.open({}, 1)",
      'fs.readFileSync(new URL("http://localhost/"))',
      'fs.writeFileSync("new", "text"); return readFileSync("new", "utf8")',
      'return [fs.stat.name, fs.open.length, typeof fs.realpath.native, await promisify(fs.exists)("a")].join()',
      'return Object.keys(await promisify(fs.read)(fs.openSync("a"), Buffer.alloc(1), 0, 1, 0)).join()',
      "return Object.keys(process.stdout).length + JSON.stringify(process.execArgv)",
    ],
  },
  Python: {
    words: [PYTHON, "server.py"],
    source: `import glob, importlib.metadata, os, pathlib, pickle, pkgutil, runpy, shutil, sys, tempfile
from pathlib import Path
for line in sys.stdin:
    result = "ok"
    try:
        exec(line)
    except Exception as error:
        result = repr(error)
    print(result, flush=True)`,
    reads: [
      ['open("a").read(); open(b"./dir/../a", mode="rb").read()', ["a"]],
      ['open("a").close(); os.chdir("dir"); os.path.exists("a"); open("x").close()', ["a", "dir/a", "dir/x"]],
      ['Path("a").read_text(); open(file=os.path.abspath("dir/x"), mode="rt")', ["a", "dir/x"]],
      ['os.open("a", os.O_RDONLY)', ["a"]],
      ['open("a", "r+"); open("dir/x", "a+"); open("dir/sub/y", "a")', ["a", "dir/x"]],
      ['os.path.exists("a"); os.path.isfile("n1"); Path("n2").exists(); os.access("n3", os.R_OK)', ["n1", "n2", "n3"]],
      ['runpy.run_path("dir/x")', ["dir/x"]],
      ['[open(each) for each in ("../outside", "node_modules/n", ".git/g")]', []],
    ],
    lists: [
      ['os.listdir("dir"); list(Path("dir").iterdir())', ["dir"]],
      ['list(os.walk("dir"))', ["dir", "dir/sub"]],
      ['list(Path("dir").rglob("*")); glob.glob("*")', [".", "dir", "dir/sub"]],
      ["import csv; list(importlib.metadata.distributions())", []],
    ],
    changes: [
      ['Path("a").write_text("text")', ["a"], true],
      ['open("new", "x").write("closed by its last reference")', ["new"], true],
      ['open("new", "wb", buffering=0).write(b"closed by its last reference")', ["new"], true],
      ['Path("a").write_bytes(bytes(65537))', ["a"], false],
      ['open("a", "a").write("more")', ["a"], false],
      ['file = open("a", "w"); file.write("x"); file.flush()', ["a"], false],
      ['file = open("a", "r+"); file.truncate(1)', ["a"], false],
      ['fd = os.open("a", os.O_WRONLY); os.write(fd, b"x"); os.close(fd)', ["a"], true],
      ['os.truncate("a", 1); os.utime("dir/x", (5, 5))', ["a", "dir/x"], false],
      ['shutil.copyfile("a", "new"); os.link("a", "link")', ["link", "new"], true],
      [
        'tempfile._name_sequence = iter("t"); fd, name = tempfile.mkstemp(dir="."); os.fdopen(fd, "w").write("x"); os.replace(name, "a")',
        ["a", "tmpt"],
        true,
      ],
      [
        'tempfile._name_sequence = iter("t"); file = tempfile.NamedTemporaryFile(dir=".", delete=False); file.write(b"x"); file.close()',
        ["tmpt"],
        true,
      ],
      ['os.makedirs("dir/new/sub")', ["dir/new", "dir/new/sub"], false],
      ['Path("a").unlink()', ["a"], false],
      ['Path("dir").rename("new")', [...TREE, ...MOVED], true],
      ['shutil.rmtree("dir")', TREE, false],
    ],
    burst: '[open(f"many/{n}").close() for n in range(300)]',
    oddCalls: [
      "open()",
      "open(None)",
      'open("a\\0", "w")',
      'open("a", 1)',
      'open("a", "rw")',
      'open("no/a", "w")',
      'open("a", "wb", 0, "utf8")',
      'open("a", "wb", 0, nonsense=1)',
      "os.rename(1, 2)",
      "os.stat([])",
      "os.write(None)",
      "os.close(99)",
      'Path("new").write_text("text"); result = open("new").read()',
      'result = open("new", "wb", 0).name, open(Path("new"), "ab", 0).mode, repr(open("new", "w"))',
      'result = type("Holder", (), {"stat": os.stat})().stat("dir/x").st_size',
      "result = [pickle.loads(pickle.dumps(each)) is each for each in (open, os.stat)]",
      "result = os.stat in os.supports_fd, shutil.rmtree.avoids_symlink_attacks, os.stat.__name__, repr(open)",
      "import inspect; result = inspect.signature(open)",
      "result = sys.path[1:], sys.argv",
    ],
  },
};

describe.each(Object.entries(RUNTIMES))("%s", (_name, { words, source, reads, lists, changes, burst, oddCalls }) => {
  const projectWith = (files = {}) => hookedProject({ ...FILES, ...files, [words[1]]: source });

  /** Runs the code in a server, and gives what was reported by the time of its answer. */
  async function reportsOf(code, files = {}) {
    const project = projectWith(files);
    const server = project.start(words);
    await server.ask("0");
    writeFileSync(project.log, "");
    expect(await server.ask(code)).toBe("ok");
    return project;
  }

  test.each(reads)("reads are reported once, with the file's state: %s", async (code, paths) => {
    const project = await reportsOf(code);
    const expected = paths.map((path) => ({ kind: "R", run: RUN, state: project.state(path), path }));
    expect(project.records().filter(({ kind }) => kind === "R")).toEqual(expected);
  });

  test.each(lists)("listings are reported: %s", async (code, paths) => {
    expect((await reportsOf(code)).paths("L")).toEqual(paths);
  });

  test.each(changes)("a change is reported before and after: %s", async (code, paths, hashed) => {
    const project = projectWith();
    const before = paths.map((path) => project.state(path));
    expect(await project.start(words).ask(code)).toBe("ok");
    expect(project.paths("B")).toEqual(paths);
    paths.forEach((path, index) => {
      const records = project.records().filter((each) => each.path === path && /[BE]/.test(each.kind));
      expect(records.map(({ kind }) => kind).join("")).toMatch(/^(BE)+$/);
      expect(records[0].state).toBe(before[index]);
      expect(records.at(-1).state).toBe(project.state(path, hashed));
      // A gap would look like somebody else's edit.
      const states = records.map(({ state }) => state.split(":").slice(0, 2).join(":"));
      for (let at = 2; at < states.length; at += 2) expect(states[at]).toBe(states[at - 1]);
    });
  });

  test("a burst of reads is batched, and is complete before the answer", async () => {
    const started = Date.now();
    const project = await reportsOf(
      burst,
      Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`many/${n}`, ""])),
    );
    const batched = project.records().filter(({ state }) => state.startsWith("@"));
    expect([project.paths("R").length, batched.length]).toEqual([300, 200]);
    expect(Number(batched[0].state.slice(1))).toBeGreaterThanOrEqual(started);
  });

  test("the first input is reported once, and an empty input is not", async () => {
    const project = projectWith();
    await project.start(words).end();
    expect(project.paths("S")).toEqual([]);
    const server = project.start(words);
    await server.ask("0");
    await server.ask("0");
    expect(project.records().filter(({ kind }) => kind === "S")).toEqual([
      { kind: "S", run: RUN, state: "", path: "" },
    ]);
  });

  test("a build reports only its changes", async () => {
    const project = projectWith();
    await project.start(words, { role: "build" }).end([reads[0][0], lists[0][0], changes[0][0], ""].join("\n"));
    expect(
      project
        .records()
        .map(({ kind }) => kind)
        .join(""),
    ).toMatch(/^(BE)+$/);
  });

  test("reports follow a log that is replaced", async () => {
    const project = projectWith();
    const server = project.start(words);
    await server.ask("0");
    renameSync(project.log, `${project.log}.old`);
    writeFileSync(project.log, "");
    await server.ask(reads[0][0]);
    expect(project.paths("R")).toEqual(["a"]);
  });

  test.each(["there", "gone"])(
    "calls return and throw what they would without the hook, with the log %s",
    async (log) => {
      const input = `${oddCalls.join("\n")}\n`;
      const expected = await projectWith().start(words, { hooks: false }).end(input);
      expect(expected.stdout.split("\n")).toHaveLength(oddCalls.length);
      const project = projectWith();
      if (log === "gone") rmSync(project.log);
      expect(await project.start(words).end(input)).toEqual(expected);
      expect(existsSync(project.log)).toBe(log === "there");
    },
  );
});

describe("Node's modules and launchers", () => {
  const ANSWER = 'process.stdin.once("data", (data) => process.stdout.write(data));';
  const MODULES = {
    "package.json": JSON.stringify({ type: "module", scripts: { start: "node main.js" } }),
    "main.js": `import "./esm.js"; import "./common.cjs"; await import("./late.js");
      import { Worker } from "node:worker_threads"; new Worker("./worker.js"); ${ANSWER}`,
    "esm.js": "",
    "late.js": "",
    "worker.js": "",
    "common.cjs": 'require("./data.json")',
    "data.json": "1",
  };

  test.each([
    ["node", [NODE, "main.js"]],
    ["npm start", ["npm", "start", "--silent"]],
    ["npx", ["npx", "--offline", "--call", "node main.js"]],
    ["a shell", ["sh", "-c", "node main.js"]],
    ["tsx", [TSX, "main.js"]],
  ])("through %s, every module is reported and the server alone reports input", async (_name, words) => {
    const project = hookedProject(MODULES);
    expect(await project.start(words).end("hello")).toMatchObject({ code: 0, stdout: "hello" });
    expect(project.paths("R")).toEqual(expect.arrayContaining(Object.keys(MODULES).slice(1)));
    expect(project.records().filter(({ kind }) => kind === "S")).toHaveLength(1);
  });

  test.each(["module", "commonjs"])(
    "tsx's sources are reported in a package of type %s, cached or not",
    async (type) => {
      const project = hookedProject({
        "package.json": JSON.stringify({ type }),
        "main.ts": `import "./part.js"; ${ANSWER}`,
        "part.ts": "export const n: number = 1;",
      });
      for (const _ of ["first", "cached"]) {
        writeFileSync(project.log, "");
        await project.start([TSX, "main.ts"]).end("hello");
        expect(project.paths("R")).toEqual(expect.arrayContaining(["main.ts", "part.ts"]));
        expect(project.paths("S")).toHaveLength(1);
      }
    },
  );

  test.each([
    'require("fs").readFileSync(0, "utf8")',
    'require("fs").readSync(0, Buffer.alloc(9))',
    'require("fs").createReadStream("", { fd: 0 }).resume()',
  ])("input is noticed by %s", async (code) => {
    const project = hookedProject({ "main.cjs": code });
    await project.start([NODE, "main.cjs"]).end("hello");
    expect(project.paths("S")).toHaveLength(1);
  });

  test("a process whose entry script was loaded unseen does not report input", async () => {
    const project = hookedProject({
      "main.cjs": "",
      "../loader.cjs": `require.extensions[".cjs"] = (module, file) => module._compile(${JSON.stringify(ANSWER)}, file);`,
    });
    expect((await project.start([NODE, "-r", "../loader.cjs", "main.cjs"]).end("hello")).stdout).toBe("hello");
    expect(project.paths("S")).toEqual([]);
  });

  test("a change that is under way at process.exit is completed", async () => {
    const project = hookedProject({
      "main.cjs": 'const fs = require("fs"); fs.writeSync(fs.openSync("a", "w"), "x"); process.exit(3)',
    });
    expect((await project.start([NODE, "main.cjs"]).end()).code).toBe(3);
    expect(project.records().at(-1)).toMatchObject({ kind: "E", state: project.state("a") });
  });

  test("the user's NODE_OPTIONS still apply", async () => {
    const project = hookedProject({ "main.cjs": "", "my setup.cjs": 'console.log("set up")' });
    const env = { NODE_OPTIONS: '--require "./my setup.cjs"' };
    expect((await project.start([NODE, "main.cjs"], { env }).end()).stdout).toBe("set up");
    expect(project.paths("R")).toContain("my setup.cjs");
  });

  test.skipIf(NODE_MAJOR < 20)(
    "under a hidden permission flag the server runs untracked, or else the hook is blamed",
    async () => {
      const flag = NODE_MAJOR < 22 ? "--experimental-permission" : "--permission";
      const project = hookedProject({
        "main.cjs": "",
        run: `#!/bin/sh\nexec node ${flag} --allow-fs-read="$PWD/*" main.cjs`,
      });
      expect((await project.start(["./run"], { hooks: false }).end()).code).toBe(0);
      const { code, stderr } = await project.start(["./run"]).end();
      expect(blamesHook(stderr)).toBe(code !== 0);
      expect(project.records()).toEqual([]);
    },
  );

  test("the hook is blamed when its file is gone, and not for a server's own failure", async () => {
    const project = hookedProject({ "main.cjs": 'require("fs").readFileSync("no")', "bad.cjs": 'require("./no")' });
    const env = { NODE_OPTIONS: `--require "${project.path("hook-0123456789abcdef/preload.cjs")}"` };
    expect((await project.start([NODE, "main.cjs"], { env, hooks: false }).end()).stderr).toSatisfy(blamesHook);
    for (const args of [["main.cjs"], ["bad.cjs"], ["-r", "./no.cjs", "main.cjs"]]) {
      const { code, stderr } = await project.start([NODE, ...args]).end();
      expect([code, blamesHook(stderr)]).toEqual([1, false]);
    }
  });
});

describe("Python's modules and input", () => {
  test.each([["main.py"], ["-m", "main"]])(
    "modules and their data are reported, from bytecode too: python %s",
    async (...args) => {
      const files = {
        "main.py": 'import pkg.part, pkgutil; pkgutil.get_data("pkg", "data")',
        "pkg/__init__.py": "",
        "pkg/data": "",
        "pkg/part.py": "",
      };
      const project = hookedProject(files);
      for (const _ of ["source", "bytecode"]) {
        writeFileSync(project.log, "");
        await project.start([PYTHON, ...args]).end();
        expect(project.paths("R").filter((path) => project.state(path) !== "-")).toEqual(Object.keys(files));
        expect([...project.paths("L"), ...project.paths("B")]).toEqual([]);
        expect(readdirSync(project.path("pkg/__pycache__"))).toHaveLength(2);
      }
    },
  );

  test.each([
    "input()",
    "sys.stdin.read()",
    "io.TextIOWrapper(sys.stdin.buffer).readline()",
    'os.fdopen(os.dup(0), "rb").readline()',
    "os.read(0, 9).decode()",
  ])("input is noticed, and arrives whole, by %s", async (code) => {
    const project = hookedProject({ "main.py": `import io, os, sys\nprint(${code})` });
    expect((await project.start([PYTHON, "main.py"]).end("hello")).stdout).toContain("hello");
    expect(project.paths("S")).toHaveLength(1);
  });

  test("the user's PYTHONPATH and sitecustomize still apply, in a child too", async () => {
    const project = hookedProject({
      "lib/sitecustomize.py": 'print("customized", flush=True)',
      "main.py": 'import subprocess, sys\nsubprocess.run([sys.executable, "child.py"])',
      "child.py": "import sitecustomize, sys\nprint(sitecustomize.__file__, sys.path)",
    });
    const env = { PYTHONPATH: project.path("lib") };
    const expected = await project.start([PYTHON, "main.py"], { env, hooks: false }).end();
    expect(await project.start([PYTHON, "main.py"], { env }).end()).toEqual(expected);
    expect(project.paths("R")).toContain("child.py");
  });

  test("pathlib is tracked when a .pth file imports it before the hook", async () => {
    const project = hookedProject({ "main.py": 'import pathlib; pathlib.Path("a").read_text()', a: "" });
    execFileSync(PYTHON, ["-m", "venv", "--without-pip", project.path(".venv")]);
    const [version] = readdirSync(project.path(".venv/lib"));
    writeFileSync(project.path(`.venv/lib/${version}/site-packages/early.pth`), "import pathlib\n");
    await project.start([".venv/bin/python", "main.py"]).end();
    expect(project.paths("R")).toContain("a");
  });

  test("a file that is still open at exit is written and reported", async () => {
    const project = hookedProject({ "main.py": 'file = open("a", "w"); file.write("text")' });
    expect(await project.start([PYTHON, "main.py"]).end()).toMatchObject({ code: 0, stderr: "" });
    expect(readFileSync(project.path("a"), "utf8")).toBe("text");
    expect(project.records().at(-1).state).toContain(project.state("a"));
  });
});

const ECHO = 'process.stdin.once("data", () => console.log("WORD"))';

test.each([
  ["node", [NODE, "main.cjs"], ECHO],
  ["tsx", [TSX, "main.ts"], ECHO],
  ["python", [PYTHON, "main.py"], 'import sys\nfor line in sys.stdin: print("WORD", flush=True)'],
])("a warm spare of %s reports the entry script as it is when it runs", async (_name, words, source) => {
  const script = words[1];
  const project = hookedProject({ [script]: source.replace("WORD", "old") });
  const command = withFileHooks(project.command(words, { [RUN]: undefined }), {
    log: project.log,
    role: "server",
    roots: [project.path("")],
  });
  const said = [];
  const pool = new WarmPool({ ring: new LogRing(), fullLogHint: "" }, (_level, message) => said.push(message));
  onTestFinished(() => pool.close());
  async function answerOfNextServer() {
    const child = await pool.launch(command);
    onTestFinished(() => child.stop({ stdinMs: 0, termMs: 0 }));
    child.native.stdin.write("go\n");
    return String(await once(child.native.stdout, "data")).trim();
  }

  expect(await answerOfNextServer()).toBe("old");
  pool.prepareNext(true);
  await expect.poll(() => said).toContain("A warm spare is ready");
  writeFileSync(project.path(script), source.replace("WORD", "newer"));
  expect(await answerOfNextServer()).toBe("newer");
  expect(said).toContain("Starting from the warm spare");
  const { run } = project.records().findLast(({ kind }) => kind === "S");
  const records = project.records().filter((each) => each.run === run && each.path === script);
  expect(new Set(records.map(({ state }) => state))).toEqual(new Set([project.state(script)]));
});

describe("which commands get hooks", () => {
  const settings = { log: "log", role: "server", roots: [] };

  test("runtimes, launchers, shells and scripts do, and other programs do not", () => {
    const project = hookedProject({ script: "#!/bin/sh", binary: "\x7fELF", "start.cmd": "", gradlew: "#!/bin/sh" });
    const isHooked = (line) => withFileHooks(project.command(line.split(" ")), settings) !== undefined;
    const yes = ["node a", "python3.12 a", "uv run a", "npx a", "bash a", "./script", "./start.cmd"];
    const no = [
      "bun a",
      "deno a",
      "go run .",
      "docker run a",
      "./binary",
      "./gradlew",
      "./missing",
      "node --permission a",
    ];
    expect([...yes, ...no].filter(isHooked)).toEqual(yes);
  });

  test("to add the hooks twice changes nothing", () => {
    const once = withFileHooks(hookedProject({}).command(["node"], { NODE_OPTIONS: "--a", PYTHONPATH: "b" }), settings);
    expect(withFileHooks(once, settings)).toEqual(once);
  });

  test.each(["--env-file .env", "--env-file=.env"])("a variable from the command's %s is not masked", (flag) => {
    const project = hookedProject({ ".env": "\uFEFFNODE_OPTIONS=--no-warnings\r\n" });
    const words = ["node", ...flag.split(" "), "a"];
    for (const command of [project.command(words), { ...project.command([words.join(" ")]), shell: true }]) {
      expect(withFileHooks(command, settings).env).not.toHaveProperty("NODE_OPTIONS");
      expect(withFileHooks(command, settings).env).toHaveProperty("PYTHONPATH");
    }
  });
});
