// Random programs and edits, each run under a proxy with a spare and under one without. No server may tell which.
import { expect, test } from "vitest";
import { seeded } from "./fixtures/random-writes.mjs";
import { NODE, project } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { FIXTURE } from "./support/servers.ts";
import { LONG, SOAK } from "./support/soak.ts";
import { warmProxy } from "./support/warm.ts";

const SEEDS = Array.from({ length: SOAK ? 30 : 2 }, (_, index) => index + 1);
const EDITS = 14;

/** Every package notes all that it can see as it loads. These also do something. */
const PACKAGES = ["plain0", "plain1", "plain2", "plain3", "setter", "patcher", "reader", "writer", "mover"];

const node = (extension, importing) => ({
  command: [NODE, `server.${extension}`],
  file: (name) => `${name}.${extension}`,
  packageFiles: (name) => ({
    [`node_modules/${name}/index.js`]: `const fs = require("fs"), os = require("os"), path = require("path");
      const read = (name) => { try { return fs.readFileSync(path.join(process.env.ROOT, name), "utf8") } catch { return null } };
      (globalThis.trace ??= []).push(["${name}", process.env.LEVEL, console.level, os.EOL, os.type(), path.basename(process.cwd()),
        require.main && path.basename(require.main.filename), "${name}" === "reader" && read("settings.txt")]);
      globalThis.firstLoadedAt ??= Date.now();
      ${
        {
          setter: 'process.env.LEVEL += "+setter";',
          patcher: 'const { type } = os; os.type = () => type() + "+patcher";',
          writer: 'fs.appendFileSync(path.join(process.env.ROOT, "../effects"), "w");',
          mover: "process.chdir(path.join(process.env.ROOT, 'sub'));",
        }[name] ?? ""
      }`,
  }),
  importPackage: (name) => importing(name),
  importOwn: (name) => importing(`./${name}.${extension}`),
  statements: (n) => [
    `process.env.LEVEL = "${n}";`,
    `console.level = ${n};`,
    `process.getBuiltinModule("os").type = () => "patched ${n}";`,
    `process.chdir(process.env.ROOT + "/${n % 2 ? "sub" : ""}");`,
    `process.getBuiltinModule("fs").writeFileSync(process.env.ROOT + "/settings.txt", "${n}");`,
    `(globalThis.trace ??= []).push(${n});`,
    `// comment ${n}`,
  ],
  serve: `import("${FIXTURE}").then(({ serve }) => serve({ version: JSON.stringify([globalThis.trace, globalThis.firstLoadedAt]) }));`,
});

const python = {
  command: ["python3", "server.py"],
  file: (name) => `${name}.py`,
  packageFiles: (name) => ({
    [`site-packages/${name}.py`]: `import builtins, logging, os, platform, sys, time
def read(name):
    path = os.path.join(os.environ["ROOT"], name)
    return open(path).read() if os.path.exists(path) else None
vars(builtins).setdefault("trace", []).append(["${name}", os.environ.get("LEVEL"), logging.root.level, platform.system(),
    os.path.basename(os.getcwd()), os.path.basename(sys.path[0]), "${name}" == "reader" and read("settings.txt")])
vars(builtins).setdefault("first_loaded_at", time.time() * 1000)
${
  {
    setter: 'os.environ["LEVEL"] = os.environ.get("LEVEL", "") + "+setter"',
    patcher: 'platform.system = lambda old=platform.system: old() + "+patcher"',
    writer: 'open(os.environ["ROOT"] + "/../effects", "a").write("w")',
    mover: 'os.chdir(os.environ["ROOT"] + "/sub")',
  }[name] ?? ""
}`,
  }),
  importPackage: (name) => `import ${name}`,
  importOwn: (name) => `import ${name}`,
  statements: (n) => [
    `import os; os.environ["LEVEL"] = "${n}"`,
    `import logging; logging.basicConfig(level=${n}, force=True)`,
    `import platform; platform.system = lambda: "patched ${n}"`,
    `import os; os.chdir(os.environ["ROOT"] + "/${n % 2 ? "sub" : ""}")`,
    `import os; open(os.environ["ROOT"] + "/settings.txt", "w").write("${n}")`,
    `NUMBER = ${n}`,
    `# comment ${n}`,
  ],
  serve: `import builtins, json, sys
text = json.dumps([vars(builtins).get("trace"), vars(builtins).get("first_loaded_at")])
for line in sys.stdin:
    request = json.loads(line)
    result = {"protocolVersion": "2025-11-25", "capabilities": {}, "content": [{"type": "text", "text": text}]}
    if "id" in request: print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)`,
};

const LANGUAGES = {
  "ES modules": node("mjs", (specifier) => `import "${specifier}";`),
  CommonJS: node("cjs", (specifier) => `require("${specifier}");`),
  Python: python,
};

test.each(Object.keys(LANGUAGES).flatMap((name) => SEEDS.map((seed) => [name, seed])))(
  "%s, seed %i: a warm server sees and does what a cold one does",
  LONG,
  async (name, seed) => {
    const language = LANGUAGES[name];
    const random = seeded(seed);
    const pick = (items) => items[random(items.length)];
    const anyImport = () => language.importPackage(pick(PACKAGES));
    const files = {
      server: [anyImport(), anyImport(), language.importOwn("first"), anyImport(), language.importOwn("second")],
      first: [anyImport()],
      second: [anyImport(), pick(language.statements(1)), anyImport()],
    };
    const sources = () =>
      Object.entries(files).map(([file, lines]) => [
        language.file(file),
        [...lines, file === "server" ? language.serve : ""].join("\n"),
      ]);
    const twins = [0, 1].map(() => {
      const packages = Object.assign({}, ...PACKAGES.map(language.packageFiles));
      const where = project(null, { ...packages, ...Object.fromEntries(sources()), "sub/keep": "", "../effects": "" });
      // Bytecode would hide an edit of the same size within a second from both alike.
      Object.assign(where.env, {
        ROOT: where.dir,
        PYTHONPATH: where.path("site-packages"),
        PYTHONDONTWRITEBYTECODE: "1",
      });
      return where;
    });
    const [warm, cold] = await Promise.all([
      warmProxy(twins[0], language.command),
      proxy(twins[1], [], { command: language.command }),
    ]);

    let loadedEarly = 0;
    for (let edit = 2; edit < EDITS + 2; edit++) {
      const lines = pick(Object.values(files));
      const at = random(lines.length + 1);
      const kind = random(6);
      if (kind < 2) lines.splice(at, 0, pick(language.statements(edit)));
      else if (kind === 2) lines.splice(at, 0, anyImport());
      else if (kind === 3) lines.splice(at, 1);
      let editedAt = 0;
      await warm.reloadsWarm(() => {
        editedAt = Date.now();
        for (const where of twins) {
          for (const [path, source] of sources()) where.write(path, source);
          if (kind === 4) where.write("settings.txt", `edit ${edit}`);
        }
      });
      await cold.restart();
      const [[trace, firstLoadedAt], [coldTrace]] = (
        await Promise.all([warm, cold].map((client) => client.text("version")))
      ).map(JSON.parse);
      const story = `${sources().flat().join("\n")}\n${warm.stderr}`;
      expect([trace, twins[0].read("../effects")], story).toEqual([coldTrace, twins[1].read("../effects")]);
      if (firstLoadedAt && firstLoadedAt <= editedAt) loadedEarly++;
    }
    expect(loadedEarly, warm.stderr).toBeGreaterThan(0);
  },
);
