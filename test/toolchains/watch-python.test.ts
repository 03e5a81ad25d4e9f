import { execFileSync } from "node:child_process";
import { existsSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { run } from "../support/command.ts";
import { dev } from "../support/dev.ts";
import { project } from "../support/project.ts";
import { uvProject } from "../support/python.ts";
import { proxy } from "../support/raw-client.ts";

const SERVER = `
import builtins, json, os, sqlite3
from pathlib import Path
from string import Template
from mcp.server.fastmcp import FastMCP

with open(os.environ["JOURNAL"], "a") as journal:
    journal.write('{"event": "start"}\\n')
app = FastMCP("notes")
template = Template(Path("templates/hello.j2").read_text())
data = json.loads(Path("data.json").read_text())
db = sqlite3.connect("src/app.db", check_same_thread=False)
db.execute("pragma journal_mode=wal")
db.execute("create table if not exists visits (n)")
calls = 0

@app.tool()
def visit() -> str:
    global calls
    calls += 1
    with db:
        db.execute("insert into visits values (1)")
    with open("data.json", "w") as file:
        json.dump({**data, "calls": calls}, file)
    return template.substitute(data, calls=calls, rows=db.execute("select count(*) from visits").fetchone()[0])

@app.tool()
def customised() -> str:
    return getattr(builtins, "own", "no")

def main():
    app.run()

if __name__ == "__main__":
    main()
`;
const DATA = { "templates/hello.j2": "$name $calls $rows", "data.json": '{"name": "a"}', "src/.keep": "" };

function pythonProject(files) {
  const where = project(null, files);
  Object.assign(where.env, { PYTHONDONTWRITEBYTECODE: undefined, PYTHONUNBUFFERED: undefined });
  return where;
}

async function expectOnlyEditsReload(where, client) {
  for (const calls of [1, 2, 3]) expect(await client.text("visit"), client.stderr).toBe(`a ${calls} ${calls}`);
  expect([existsSync(where.path("src/app.db-wal")), where.starts().length]).toEqual([true, 1]);
  where.write("templates/hello.j2", "$name! $calls $rows");
  expect([await client.text("visit"), await client.text("visit")]).toEqual(["a! 1 4", "a! 2 5"]);
  where.write("data.json", '{"name": "b"}');
  expect([await client.text("visit"), await client.text("visit")]).toEqual(["b! 1 6", "b! 2 7"]);
  expect(where.starts()).toHaveLength(3);
  expect(client.stderr).not.toContain("No hook");
}

test("a FastMCP server is restarted for a saved template, and not for its database or its data file", async () => {
  const where = pythonProject({ "server.py": SERVER, ...DATA });
  const { code, stderr } = await run(["init", "--yes"], where);
  expect(code, stderr).toBe(0);
  await expectOnlyEditsReload(where, await dev(where));
});

test.each([
  ["a venv's script", [".venv/bin/notes"]],
  ["uv run", ["uv", "run", "notes"]],
])("the hook reaches through %s, and the user's sitecustomize still runs", async (_, [command, ...args]) => {
  const where = pythonProject({
    ...DATA,
    "pyproject.toml": uvProject("notes"),
    "src/notes/__init__.py": "",
    "src/notes/server.py": SERVER,
    "own/sitecustomize.py": 'import builtins\nbuiltins.own = "yes"\n',
    "reloaderoo.toml": `[run]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}`,
  });
  Object.assign(where.env, { UV_OFFLINE: "1", UV_CACHE_DIR: where.path("../uv-cache"), PYTHONPATH: where.path("own") });
  // The environment sees the packages of the Python that made it, so nothing is downloaded.
  execFileSync("python3", ["-m", "venv", "--system-site-packages", "--without-pip", where.path(".venv")]);
  execFileSync("uv", ["sync", "--quiet"], { cwd: where.dir, env: { ...process.env, ...where.env } });
  const client = await dev(where);
  expect(await client.text("customised")).toBe("yes");
  await expectOnlyEditsReload(where, client);
});

test.each([[[]], [["--no-hooks"]]])(
  "restart_server loads a module outside --watch that kept its size and its second: %j",
  async (flags) => {
    const where = pythonProject({
      "server.py": `import json, sys, helper
for line in sys.stdin:
    request = json.loads(line)
    result = {"content": [{"type": "text", "text": helper.word}], "tools": []}
    if request["method"] == "initialize":
        result = {**request["params"], "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`,
    });
    const second = Math.floor(Date.now() / 1000);
    const save = (number) => {
      where.write("helper.py", `word = "${number}"\n`);
      // However slow the machine is, every save falls in the same second.
      utimesSync(where.path("helper.py"), second, second + number / 100);
    };
    save(10);
    const client = await proxy(where, ["--watch", "server.py", ...flags], { command: ["python3", "server.py"] });
    expect([await client.text("word"), existsSync(where.path("__pycache__"))]).toEqual(["10", true]);
    for (let number = 11; number <= 30; number++) {
      save(number);
      await client.restart();
      expect(await client.text("word")).toBe(String(number));
    }
  },
);
