import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { freePort, project } from "../support/project.ts";
import { proxy } from "../support/raw-client.ts";

const server = (version, first = "") => `import json, sys
${first}
for line in sys.stdin:
    message = json.loads(line)
    result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "x", "version": "1"}}
    if message["method"] == "tools/call":
        if message["params"]["name"] == "pause":
            import debugpy; debugpy.breakpoint()
        result = {"content": [{"type": "text", "text": "${version}"}]}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
`;

/** Just enough of the Debug Adapter Protocol to attach. */
async function attach(port) {
  const open = async () => {
    const attempt = connect(port, "127.0.0.1");
    await once(attempt, "connect");
    return attempt;
  };
  const socket = await vi.waitFor(open, { timeout: 20_000 });
  onTestFinished(() => socket.destroy());
  let heard = "";
  let seq = 0;
  socket.on("error", () => {}).on("data", (chunk) => (heard += chunk));
  const hears = (pattern) => expect.poll(() => heard).toMatch(pattern);
  const send = (command, args = {}) => {
    const body = JSON.stringify({ seq: ++seq, type: "request", command, arguments: args });
    socket.write(`Content-Length: ${body.length}\r\n\r\n${body}`);
  };
  send("initialize", { adapterID: "test" });
  send("attach", { justMyCode: true });
  await hears(/"event": "initialized"/);
  send("configurationDone");
  await hears(/"success": true, "command": "attach"/);
  return { send, hears };
}

const LIMITS = ["--watch", ".", "--drain-timeout", "0", "--handshake-timeout", "100"];

test.each([
  ["the command", (port) => [["-m", "debugpy", "--listen", `127.0.0.1:${port}`, "--wait-for-client"], ""]],
  ["the code", (port) => [[], `import debugpy; debugpy.listen(("127.0.0.1", ${port})); debugpy.wait_for_client()`]],
])("with debugpy in %s, a save leaves a paused call alone", async (_, how) => {
  const port = await freePort();
  const [flags, first] = how(port);
  const where = project(null, { "server.py": server("one", first) });
  const client = await proxy(where, LIMITS, { command: ["python3", ...flags, "server.py"] });
  const session = await attach(port);
  const paused = client.text("pause");
  await session.hears(/"event": "stopped"/);
  where.write("server.py", server("two", first));
  await client.logged(/Waiting for an open call, since a debugger is attached/);
  session.send("continue", { threadId: 1 });
  expect(await paused).toBe("one");
});
