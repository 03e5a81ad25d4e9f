import { describe, expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { project, SERVER, source } from "./support/project.ts";
import { sessionsIn } from "./support/sessions.ts";

const APPS = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
const WITH_APPS = ["--capabilities", JSON.stringify({ extensions: APPS })];
const ENVELOPE_KEY = "io.modelcontextprotocol/clientCapabilities";

const inspect = (where, ...args) => run(["inspect", ...args, "--", ...SERVER], where);
const inHandshakes = (where) => where.received("initialize").map(({ params }) => params.capabilities);
const inCalls = (where) => where.received("tools/call").map(({ params }) => params._meta[ENVELOPE_KEY]);

describe("--capabilities", () => {
  test("adds to the handshake", async () => {
    const where = project();
    await inspect(where, "ping", "--era", "handshake", "--sampling-reply", "hi", ...WITH_APPS);
    expect(inHandshakes(where)).toEqual([{ sampling: {}, extensions: APPS }]);
  });

  test("adds to each stateless request, beside our own extension", async () => {
    const where = project(source({ era: "stateless" }));
    await inspect(where, "call-tool", "version", ...WITH_APPS);
    expect(inCalls(where)).toEqual([{ extensions: { "io.modelcontextprotocol/tasks": {}, ...APPS } }]);
  });

  test("lasts in the session that it starts, where other capabilities are refused", async () => {
    const where = project();
    const session = sessionsIn(where);
    await session.open(...WITH_APPS);
    await session.manage("restart", "s");
    expect(inHandshakes(where)).toMatchObject([{ extensions: APPS }, { extensions: APPS }]);
    expect(await session.text("version", ...WITH_APPS)).toBe("one");
    const refused = await session.inspect(["call-tool", "count", "--capabilities", '{"experimental":{"a":{}}}']);
    expect(refused).toMatchObject({ code: 1, error: expect.stringMatching(/cannot take effect.*session stop s/s) });
    expect(where.calls("count")).toEqual([]);
  });

  test("holds for one command in a stateless session", async () => {
    const where = project(source({ era: "stateless" }));
    const session = sessionsIn(where);
    await session.open();
    await session.text("version", ...WITH_APPS);
    await session.text("version");
    expect(inCalls(where).map(({ extensions }) => "io.modelcontextprotocol/ui" in extensions)).toEqual([
      false,
      true,
      false,
    ]);
  });
});

describe("--meta", () => {
  const META = '"trace":9007199254740993,"ratio":1.0';

  test.each(["handshake", "stateless"])("reaches the server with its digits in the %s era", async (era) => {
    const where = project(source({ era }));
    const line = textOf((await inspect(where, "call-tool", "line", "--meta", `{${META}}`)).json);
    expect(line).toContain(META);
    expect(JSON.parse(line).params._meta).toHaveProperty("progressToken");
    expect(where.received("tools/list")).toMatchObject([{ params: { _meta: { ratio: 1 } } }]);
  });

  test("holds for one command in a session", async () => {
    const session = sessionsIn(project());
    expect(await session.text("line", "--meta", `{${META}}`, "--", ...SERVER)).toContain(META);
    expect(await session.text("line")).not.toContain("trace");
  });

  test("may name the progress token", async () => {
    const where = project();
    const flags = ["-p", '{"steps":1,"ms":0}', "--meta", '{"progressToken":7}'];
    expect((await inspect(where, "call-tool", "ticks", ...flags)).stderr).toBe("[progress] 1\n");
    expect(where.calls("ticks")[0].params._meta).toEqual({ progressToken: 7 });
  });
});

test.each([
  ["--meta", "[1]"],
  ["--capabilities", "{apps"],
])("%s %s is refused before the server starts", async (flag, value) => {
  const where = project();
  expect((await inspect(where, "ping", flag, value)).error).toBe(`${flag} must be a JSON object (got '${value}')`);
  expect(where.starts()).toEqual([]);
});
