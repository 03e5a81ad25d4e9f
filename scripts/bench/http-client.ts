import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { PROCESS_LIMIT_MS } from "./raw-client.ts";
import type { Words } from "./subjects.ts";

const ASK_EVERY_MS = 3;

/** Starts a command that runs until the returned function ends it. */
export function serve([program, ...args]: Words, options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  const child = spawn(program, args, { ...options, stdio: ["pipe", "ignore", "ignore"], timeout: PROCESS_LIMIT_MS });
  const exited = once(child, "exit");
  return async () => {
    child.kill();
    await exited;
  };
}

/** A Streamable HTTP client with no SDK. */
export class HttpClient {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  #lastId = 0;

  private constructor(private readonly port: number) {}

  /** Asks until something answers there, and then shakes hands. */
  static async connect(port: number): Promise<HttpClient> {
    const client = new HttpClient(port);
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1.0.0" } };
    const greet = () => client.#post({ id: 0, method: "initialize", params });
    const deadline = performance.now() + PROCESS_LIMIT_MS;
    const retry = (error: Error): ReturnType<typeof greet> =>
      performance.now() > deadline ? Promise.reject(error) : sleep(ASK_EVERY_MS).then(greet).catch(retry);
    const session = (await greet().catch(retry)).response.headers["mcp-session-id"];
    Object.assign(client.#headers, { "mcp-protocol-version": "2025-11-25" }, session && { "mcp-session-id": session });
    await client.#post({ method: "notifications/initialized" });
    return client;
  }

  async call(name: string, input: object = {}): Promise<{ text: string; ms: number }> {
    const sentAt = performance.now();
    const message = { id: ++this.#lastId, method: "tools/call", params: { name, arguments: input } };
    const { chunks, arrivedAt } = await this.#post(message);
    const body = Buffer.concat(chunks).toString();
    const { result } = JSON.parse(body.startsWith("{") ? body : body.slice(body.lastIndexOf("\ndata: ") + 7));
    if (!result || result.isError) throw new Error(`${name} failed: ${body}`);
    return { text: result.content[0].text, ms: arrivedAt - sentAt };
  }

  close(): void {
    this.#agent.destroy();
  }

  #post(message: object): Promise<{ response: IncomingMessage; chunks: Buffer[]; arrivedAt: number }> {
    const options = { host: "127.0.0.1", port: this.port, path: "/mcp", method: "POST", agent: this.#agent };
    return new Promise((resolve, reject) => {
      request({ ...options, headers: this.#headers }, (response) => {
        const chunks: Buffer[] = [];
        response.on("data", (chunk) => chunks.push(chunk));
        response.on("end", () => resolve({ response, chunks, arrivedAt: performance.now() }));
      })
        .on("error", reject)
        .end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });
  }
}
