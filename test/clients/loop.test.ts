import { relative } from "node:path";
import { expect, test } from "vitest";
import { BROKEN } from "../support/project.ts";
import { client, startAgent } from "./agent.ts";
import { addPrintedEntry, greeter } from "./greeter.ts";
import { startListening } from "./listening.ts";

/** Longer than reloaderoo waits by default. Set it near a client's limit to try that limit. */
const BUILD_SECONDS = Number(process.env.BUILD_SECONDS || 12);
const SLOW = `sleep ${BUILD_SECONDS}`;

const expectShown = (agent, tool, text = tool, timeout = undefined) =>
  expect.poll(() => agent.definition(tool), { timeout }).toContain(text);

/** Claude Code starts its model while the server is still connecting. */
const expectConnected = (agent, tool) => expectShown(agent, tool, tool, (BUILD_SECONDS + 30) * 1000);

/** A tool that came after the client's first list can be found and called, whether or not the client shows it. */
async function expectReachable(agent, name, word) {
  expect(await agent.call("call_server_tool", { name: "unknown" })).toContain(name);
  expect(await agent.call("call_server_tool", { name, arguments: { name: "Ada" } })).toContain(`${word}, Ada`);
  if (!client.follows.tools) return expect(await agent.definition(name)).toBe("");
  await expectShown(agent, name);
  expect(await agent.call(name, { name: "Bo" })).toContain(`${word}, Bo`);
}

/** An edit, a syntax error and its mend, and a new tool. */
async function expectSavesToAnswer(agent, where) {
  expect(await agent.call("greet", { name: "Ada" })).toContain("Hello, Ada");

  where.saveTools({ greet: ["Howdy", "name"] });
  expect(await agent.call("greet", { name: "Bo" })).toContain("Howdy, Bo");

  where.edit(BROKEN);
  expect(await agent.call("greet", { name: "Cy" })).toContain("SyntaxError");
  where.saveTools({ greet: ["Mended", "name"] });
  expect(await agent.call("greet", { name: "Di" })).toContain("Mended, Di");

  where.saveTools({ greet: ["Hello", "name"], farewell: ["Goodbye", "name"] });
  await expectReachable(agent, "farewell", "Goodbye");
}

test("with a written entry, the model waits out a slow first build and then follows every kind of edit", async () => {
  const where = greeter("handshake", SLOW);
  where.execute([...where.initCommand, "--write"]);
  const agent = await startAgent(where);
  await expectConnected(agent, "greet");
  expect(/"method":"(.*?)"/.exec(where.trace())[1]).toBe(client.stateless ? "server/discover" : "initialize");
  await expectSavesToAnswer(agent, where);

  where.saveTools({ greet: ["Hello", "nickname"] });
  const refusal = await agent.call("greet", { name: "Ed" });
  expect(refusal).toMatch(/properties.{0,10}nickname/);
  expect(refusal).toContain("call_server_tool");
  expect(await agent.call("call_server_tool", { name: "greet", arguments: { nickname: "Ed" } })).toContain("Hello, Ed");
  if (client.follows.schemas) await expectShown(agent, "greet", "nickname");
  else expect(await agent.definition("greet")).not.toContain("nickname");
  await agent.finish();
});

test("with a printed entry, the model mends a server that is broken at the start, and next time has its tools", async () => {
  const where = greeter("both");
  addPrintedEntry(where);
  where.edit(BROKEN);
  const first = await startAgent(where);
  await expectConnected(first, "get_server_logs");
  expect(await first.call("get_server_logs")).toContain("SyntaxError");
  where.saveTools({ greet: ["Hello", "name"] });
  expect(await first.call("restart_server")).toContain("Added tool greet");
  await expectReachable(first, "greet", "Hello");
  await first.finish();

  where.edit(BROKEN);
  const second = await startAgent(where);
  await expectConnected(second, "greet");
  expect(await second.call("greet", { name: "Cy" })).toContain("SyntaxError");
  where.saveTools({ greet: ["Mended", "name"] });
  expect(await second.call("greet", { name: "Di" })).toContain("Mended, Di");
  await second.finish();
});

test.runIf(client.stateless)(
  "a server that speaks only 2026-07-28 connects after a slow build, and reloads",
  async () => {
    const where = greeter("stateless", SLOW);
    where.execute([...where.initCommand, "--write"]);
    const agent = await startAgent(where);
    await expectConnected(agent, "greet");
    where.saveTools({ greet: ["Howdy", "name"], farewell: ["Goodbye", "name"] });
    expect(await agent.call("greet", { name: "Ada" })).toContain("Howdy, Ada");
    await expectReachable(agent, "farewell", "Goodbye");
    await agent.finish();
  },
);

test.each(["handshake", "stateless"])(
  "when the first build of a %s server outlasts the handshake, the model still learns and calls its tools",
  async (era) => {
    const where = greeter(era, "until test -e ../release; do sleep 0.1; done");
    const report = where.execute(["sh", "-c", 'exec "$@" --write 2>&1', "sh", ...where.initCommand]);
    const file = relative(where.dir, /^Wrote the server "greeter" to (.*)$/m.exec(report)[1]);
    where.write(file, where.read(file).replace(/(?<=--handshake-timeout",\s*")\d+/, "500"));
    const agent = await startAgent(where);
    await expectConnected(agent, "restart_server");
    expect(await agent.definition("greet")).toBe("");
    where.release("release");
    await expectReachable(agent, "greet", "Hello");
    where.saveTools({ greet: ["Howdy", "name"] });
    expect(await agent.call("restart_server")).toContain("Added tool greet");
    expect(await agent.call("call_server_tool", { name: "greet", arguments: { name: "Cy" } })).toContain("Howdy, Cy");
    await agent.finish();
  },
);

test.each([
  ["stdio", "handshake", {}],
  ["HTTP", "http", client.lacksToken ? {} : { RELOADEROO_LISTEN_TOKEN: "a-token-for-this-test" }],
])("with the printed URL, the model follows the edits of a server on %s", async (_, era, env) => {
  const where = greeter(era);
  Object.assign(where.env, env);
  const stopProxy = await startListening(where, (flags) => addPrintedEntry(where, flags));
  const agent = await startAgent(where);
  await expectConnected(agent, "greet");
  await expectSavesToAnswer(agent, where);
  await agent.finish(stopProxy);
});
