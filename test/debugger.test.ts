import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { stateful, until } from "./support/dev.ts";
import { NODE, project } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";

const SHORT_LIMITS = ["--watch", ".", "--drain-timeout", "0", "--restart-timeout", "1000", "--restart-delay", "0"];

/** Attaches to the `count`th server's inspector. It speaks just enough WebSocket to send short commands. */
async function attach(client, count = 1) {
  const addresses = () => [...client.stderr.matchAll(/listening on ws:(\S+)/g)];
  await expect.poll(() => addresses().length).toBe(count);
  const headers = {
    Connection: "Upgrade",
    Upgrade: "websocket",
    "Sec-WebSocket-Key": "x".repeat(24),
    "Sec-WebSocket-Version": 13,
  };
  const [, socket] = await once(request(`http:${addresses().at(-1)[1]}`, { headers }).end(), "upgrade");
  onTestFinished(() => socket.destroy());
  let heard = "";
  socket.on("error", () => {}).on("data", (chunk) => (heard += chunk));
  const send = (method) => {
    const payload = Buffer.from(JSON.stringify({ id: 1, method }));
    socket.write(Buffer.concat([Buffer.of(0x81, 0x80 + payload.length, 0, 0, 0, 0), payload]));
  };
  return { send, detach: () => socket.destroy(), hears: (text) => expect.poll(() => heard).toContain(text) };
}

async function pausedAcrossASave() {
  const where = project(stateful());
  const client = await proxy(where, SHORT_LIMITS, { command: [NODE, "--inspect=127.0.0.1:0", "server.mjs"] });
  const session = await attach(client);
  session.send("Debugger.enable");
  await session.hears("debuggerId");
  const paused = client.text("run", { code: `debugger; ${until("go")} return answer` });
  await session.hears("Debugger.paused");
  where.edit(stateful('"two"'));
  const held = client.text("run", { code: "return answer" });
  await client.logged(/Waiting for an open call, since a debugger is attached/);
  return { where, client, session, paused, held };
}

test("a save leaves a call that is paused in a debugger alone, and later calls wait", async () => {
  const { where, session, paused, held } = await pausedAcrossASave();
  session.send("Debugger.resume");
  where.release("go");
  expect([await paused, await held]).toEqual(["one", "two"]);
});

test.each([
  ["a forced restart", ({ client }) => client.restart({ force: true })],
  ["detaching the debugger", ({ session }) => session.detach()],
])("%s ends that wait", async (_, end) => {
  const waiting = await pausedAcrossASave();
  await end(waiting);
  expect([await waiting.paused, await waiting.held]).toEqual([expect.stringContaining("interrupted"), "two"]);
});

test("with nothing attached, --inspect changes no limit", async () => {
  const where = project(stateful());
  const client = await proxy(where, SHORT_LIMITS, { command: [NODE, "--inspect=127.0.0.1:0", "server.mjs"] });
  const open = client.text("run", { code: until("never") });
  await where.reached("run");
  where.edit("setInterval(() => {}, 1000);");
  expect(await open).toContain("interrupted");
  expect(await client.text("restart_server")).toContain("did not answer within");
});

test("a start that waits for a debugger does not time out", async () => {
  const where = project(stateful());
  const client = await proxy(where, SHORT_LIMITS, { command: [NODE, "--inspect-brk=127.0.0.1:0", "server.mjs"] });
  expect(client.greeting.instructions).toContain("waiting for a debugger");
  where.edit(stateful('"two"'));
  const held = client.text("run", { code: "return answer" });
  await expect
    .poll(() => client.stderr.match(/Waiting for the server's start, since a debugger is awaited/g))
    .toHaveLength(2);
  const session = await attach(client, 2);
  session.send("Runtime.runIfWaitingForDebugger");
  await session.hears('"id":1');
  session.detach();
  expect(await held).toBe("two");
});
