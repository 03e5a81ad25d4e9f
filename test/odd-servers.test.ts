import { expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { expectGone, project, SERVER, waitFor } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";
import { bare } from "./support/servers.ts";

const DYING = bare(`if (method === "initialize") return (async () => {
  note({ event: "greeted" });
  ${waitFor("go")}
  answer(hello);
  process.exit(3);
})();`);

test("a server that exits just after its handshake, while the proxy is busy", async () => {
  const where = project();
  const client = await proxy(where, ["--watch", ".", "--no-auto-restart"]);
  await client.call("version");
  where.edit(DYING);
  const call = client.call("version");
  const greeted = () => where.journal().find(({ event }) => event === "greeted");
  await expect.poll(greeted).toBeDefined();
  client.child.kill("SIGSTOP");
  where.release("go");
  await expectGone([greeted().pid]).finally(() => client.child.kill("SIGCONT"));
  expect(textOf(await call)).toMatch(/exited with code 3/);
});

test("a progress token that is an object", async () => {
  const client = await proxy(project());
  await client.call("notify", {
    method: "notifications/progress",
    params: { progressToken: { toString: 1 }, progress: 1 },
  });
  expect(await client.text("version")).toBe("one");
});

test("a deeply nested tool list with a 1.0 in it", async () => {
  const list = `'{"tools":[{"name":"t","inputSchema":{"type":"object","default":' + "[".repeat(20000) + "1.0" + "]".repeat(20000) + "}}]}"`;
  const where = project(
    bare(
      `if (method === "tools/list") return void process.stdout.write('{"jsonrpc":"2.0","id":' + id + ',"result":' + ${list} + "}\\n");`,
    ),
  );
  const client = await proxy(where);
  expect(await client.toolNames()).toContain("t");
});
const logsInput = bare(`fs.writeSync(1, "received: " + line + "\\n");
    if (method === "tools/call") answer(text("done"));`);

test("a server that prints what it receives to stdout: proxy", async () => {
  const client = await proxy(project(logsInput));
  await client.call("work");
  expect(client.messages.filter(({ method }) => method).map(({ method }) => method)).toEqual([]);
});

test("a server that prints what it receives to stdout: inspect", async () => {
  const result = await run(["inspect", "call-tool", "work", "-q", "--", ...SERVER], project(logsInput));
  expect(result.code, result.stderr.slice(0, 120)).toBe(0);
});
test("restart_server says so when the new server's tools/list fails", async () => {
  const where = project();
  const client = await proxy(where);
  await client.toolNames();
  where.edit(
    bare(
      `if (method === "tools/list") return write({ id, error: { code: -32603, message: "schema is not convertible" } });`,
    ),
  );
  expect(textOf(await client.call("restart_server"))).toMatch(/not convertible/);
});

test("restart_server works while the server announces a change with each list", async () => {
  const where = project(bare(`if (method === "tools/list") write({ method: "notifications/tools/list_changed" });`));
  const client = await proxy(where);
  await client.next(({ method }) => method === "notifications/tools/list_changed");
  expect(await client.text("restart_server")).toMatch(/restarted/);
});

test("an answer with neither a result nor an error fails its call", async () => {
  const client = await proxy(project(bare('if (method === "tools/call") write({ id });')));
  expect(await client.text("work")).toContain("a result or an error");
});
