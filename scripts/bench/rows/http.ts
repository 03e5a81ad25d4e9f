import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { oneShot } from "../one-shot.ts";
import { PROCESS_LIMIT_MS } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { nodeScript } from "../subjects.ts";

async function startServer() {
  const [node, ...script] = nodeScript("programs/http-server.js");
  const server = spawn(node, script, { stdio: ["pipe", "pipe", "inherit"] });
  const [printed] = await once(server.stdout, "data", { signal: AbortSignal.timeout(PROCESS_LIMIT_MS) });
  const close = async () => {
    server.stdin.end();
    if (server.exitCode === null) await once(server, "exit");
  };
  return { url: String(printed).trim(), close };
}

const calling = (name: string, samples: number, tool: string, input: object, length: number): Row => ({
  name,
  unit: "ms",
  samples,
  warmUps: 1,
  async prepare({ role, prefix }) {
    if (role === "direct") return undefined;
    const { url, close } = await startServer();
    const params = JSON.stringify(input);
    const words =
      role === "floor"
        ? [...nodeScript("programs/bare-fetch.js"), url, tool, params]
        : [...prefix, "inspect", "call-tool", tool, "--params", params, "--url", url];
    return { ...oneShot(words, (stdout) => assert.equal(JSON.parse(stdout).content[0].text.length, length)), close };
  },
});

export const httpRows: Row[] = [
  calling("inspect call-tool --url", 11, "echo", { text: "hello" }, 5),
  ...[10, 100].map((megabytes) =>
    calling(`scale: HTTP, ${megabytes} MB result`, 3, "fill", { length: megabytes * 1e6 }, megabytes * 1e6),
  ),
];
