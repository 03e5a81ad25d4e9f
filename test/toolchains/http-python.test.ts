import { expect, test } from "vitest";
import { URL_FLAG } from "../support/http.ts";
import { project } from "../support/project.ts";
import { proxy } from "../support/raw-client.ts";
import { expectNeverStale, PAIRINGS } from "../support/save-loop.ts";
import { LONG } from "../support/soak.ts";

const COMMAND = ["python3", "server.py"];

const code = (word) => `import os
from pathlib import Path
from mcp.server.fastmcp import FastMCP

port = os.environ.get("PORT")
app = FastMCP("words", port=int(port or 0))
calls = 0

@app.tool()
def word() -> str:
    return "${word}"

@app.tool()
def visit() -> str:
    global calls
    calls += 1
    Path("data.json").write_text(str(calls))
    return Path("template.txt").read_text() + str(calls)

app.run("streamable-http" if port else "stdio")
`;

test.each(PAIRINGS)("a client on %s and FastMCP on %s are never stale", LONG, (...pairing) =>
  expectNeverStale(project(null), pairing, { file: "server.py", code, command: COMMAND, tool: "word" }),
);

test("on uvicorn, the hook tells reads from writes, and the spare answers a save", async () => {
  const where = project(null, { "server.py": code("one"), "template.txt": "old " });
  const client = await proxy(where, ["--watch", ".", ...URL_FLAG], { command: COMMAND, env: { PORT: "{port}" } });
  expect([await client.text("visit"), await client.text("visit")]).toEqual(["old 1", "old 2"]);
  await client.logged(/spare is ready/);
  where.write("template.txt", "new ");
  expect(await client.text("visit")).toBe("new 1");
  expect(client.stderr).toContain("Starting from the warm spare");
  // The hook shortens its pauses, and must leave out none of its steps.
  expect(client.stderr).toContain("Application shutdown complete");
});
