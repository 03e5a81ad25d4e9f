import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { project } from "../support/project.ts";
import { pyproject, uvProject } from "../support/python.ts";
import { expectInspectWithoutArguments } from "../support/sdks.ts";

const SERVER = `
from mcp.server.fastmcp import FastMCP

app = FastMCP("words")

@app.tool()
def answer() -> str:
    return word
`;
const WORD = 'word = "first"\n';
const PACKAGE = {
  "pyproject.toml": pyproject("words"),
  "src/words/__init__.py": "",
  "src/words/word.py": WORD,
  "src/words/server.py": `from .word import word\n${SERVER}\ndef main():\n    app.run()\n`,
};
const edits = (file) => ({ file, broken: "def (", complaint: /word\.py.*SyntaxError/s });

/** The environment sees the packages of the Python that made it, so nothing is downloaded. */
function withVenv(files) {
  const where = project(null, files);
  execFileSync("python3", ["-m", "venv", "--system-site-packages", "--without-pip", where.path(".venv")]);
  return where;
}

test("a package's script in a venv", async () => {
  await expectEditLoop(withVenv(PACKAGE), edits("src/words/word.py"));
});

test("a package's script with uv", async () => {
  const where = withVenv({ ...PACKAGE, "pyproject.toml": uvProject("words") });
  Object.assign(where.env, { UV_OFFLINE: "1", UV_CACHE_DIR: where.path("../uv-cache") });
  await expectEditLoop(where, edits("src/words/word.py"));
  expect(where.read("reloaderoo.toml")).toContain('command = "uv"');
});

test("a lone server.py that leaves starting to `mcp run`", async () => {
  const where = project(null, { "server.py": `from word import word\n${SERVER}`, "word.py": WORD });
  await expectEditLoop(where, edits("word.py"));
});

test("a server on Python's SDK is inspected without arguments", async () => {
  const prompt = "@app.prompt()\ndef greet() -> str:\n    return word\n";
  const where = project(null, { "server.py": `${WORD}${SERVER}\n${prompt}\napp.run()\n` });
  await expectInspectWithoutArguments(where, ["python3", "server.py"]);
});
