import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { proxy } from "../support/raw-client.ts";
import { warmProxy } from "../support/warm.ts";

const server = (imports = "from word import word") => `
import os, sys
from mcp.server.fastmcp import FastMCP
${imports}
import gc
EARLY = gc.get_freeze_count() > 50_000
app = FastMCP("words", log_level="ERROR")

@app.tool()
def answer() -> str:
    return word

@app.tool()
def early() -> str:
    return str(EARLY)

@app.tool()
def facts() -> str:
    names = sorted((k, v) for k, v in os.environ.items() if not k.startswith("RELOADEROO_TREE"))
    return repr([sys.argv, sys.path, os.getcwd(), __name__, names])

def main():
    app.run()

if __name__ == "__main__":
    main()
`;
const word = (value) => `open("../loads", "a").write("x")\nword = "${value}"\n`;
const PYPROJECT =
  '[project]\nname = "words"\nversion = "1"\n[project.scripts]\nwords = "words.server:main"\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n[tool.uv]\nno-build-isolation = true\n';

function withVenv(files) {
  const where = project(null, files);
  execFileSync("python3", ["-m", "venv", "--system-site-packages", "--without-pip", where.path(".venv")]);
  Object.assign(where.env, { UV_OFFLINE: "1", UV_CACHE_DIR: where.path("../uv-cache") });
  const site = execFileSync(where.path(".venv/bin/python"), ["-c", "import site; print(site.getsitepackages()[0])"], {
    encoding: "utf8",
  });
  return Object.assign(where, {
    install: (name, code) => where.write(`${site.trim().slice(where.dir.length)}/${name}.py`, code),
  });
}

const LONE = { "server.py": server(), "word.py": word("one") };
const PACKAGE = {
  "pyproject.toml": PYPROJECT,
  "src/words/__init__.py": "",
  "src/words/server.py": server("from .word import word"),
  "src/words/word.py": word("one"),
};

test.each([
  ["python file.py", ["python3", "server.py"], LONE, "word.py"],
  ["python -m, in a venv", [".venv/bin/python", "-m", "server"], LONE, "word.py"],
  [
    "python -c, as init writes it for a package that is not installed",
    [
      ".venv/bin/python",
      "-c",
      "import sys; sys.path.insert(0, 'src'); from words.server import main; sys.exit(main())",
    ],
    PACKAGE,
    "src/words/word.py",
  ],
  ["uv run, with an editable install", ["uv", "run", "words"], PACKAGE, "src/words/word.py"],
])(
  "%s: dependencies load early, the project does not, and the server sees the same",
  async (_, launcher, files, edited) => {
    const where = withVenv(files);
    const command = [...launcher, "a b"];
    const cold = await (await proxy(where, [], { command })).text("facts", {});
    const client = await warmProxy(where, command);
    const warm = await client.reloadsWarm(() => {
      expect(where.read("../loads")).toBe("xx");
      where.write(edited, word("second"));
    });
    expect([warm, await client.text("early", {}), await client.text("answer", {})]).toEqual([true, "True", "second"]);
    expect(await client.text("facts", {})).toBe(cold);
    await client.spareReady();
    where.write(edited, "def (");
    expect(await client.text("restart_server")).toMatch(/exited with code 1[\s\S]*SyntaxError/);
  },
);

test("a module that reads a variable which the server sets, and one that is skipped, are not loaded early", async () => {
  const where = withVenv({
    "server.py": server(
      'os.environ["LEVEL"] = "debug"\nsys.flag = "!"\nimport reader, my_named\nword = reader.level + my_named.flag',
    ),
  });
  where.install("reader", 'import os\nlevel = os.environ.get("LEVEL", "unset")');
  where.install("my_named", 'import sys\nflag = getattr(sys, "flag", "?")');
  const client = await warmProxy(where, [".venv/bin/python", "server.py"], ["--warm-skip", "my-named"]);
  expect([await client.reloadsWarm(), await client.text("early", {}), await client.text("answer", {})]).toEqual([
    true,
    "True",
    "debug!",
  ]);
});

test("a changed dependency, or a project file that takes its place, means a cold start", async () => {
  const where = withVenv({ "server.py": server() });
  where.install("word", 'word = "installed"');
  const client = await warmProxy(where, [".venv/bin/python", "server.py"]);
  expect(await client.reloadsWarm(() => where.install("word", 'word = "upgraded twice"'))).toBe(false);
  expect(await client.text("answer", {})).toBe("upgraded twice");
  expect(await client.reloadsWarm(() => where.write("word.py", 'word = "own"'))).toBe(false);
  expect(await client.text("answer", {})).toBe("own");
});
