// The least that a test runner written for Node can do: start the server, shake hands, call in turn, compare.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const [count, program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
let passed = 0;

createInterface({ input: child.stdout }).on("line", (line) => {
  const { id, result } = JSON.parse(line);
  if (id === 0) send({ method: "notifications/initialized" });
  else if (result.content[0].text === `text ${id}`) passed++;
  if (id < Number(count)) {
    send({ id: id + 1, method: "tools/call", params: { name: "echo", arguments: { text: `text ${id + 1}` } } });
  } else {
    console.log(`${passed} passed (${count})`);
    child.stdin.end();
  }
});

const clientInfo = { name: "bare-calls", version: "1.0.0" };
send({ id: 0, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } });
