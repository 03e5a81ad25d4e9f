import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Words } from "./subjects.ts";

/** Far more than any row needs. It turns a subject that hangs into a failure. */
export const PROCESS_LIMIT_MS = 120_000;
const NEWLINE = 0x0a;

interface Answer {
  result?: { tools?: { name: string }[]; content?: { text?: string }[]; isError?: boolean };
  error?: unknown;
  /** When the last byte came in, so that a row can leave our own parsing out. */
  arrivedAt: number;
}

/** An MCP client with no SDK, whose own cost would hide the differences between the subjects. */
export class RawClient {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #partialLine: Buffer[] = [];
  #lastId = 0;
  /** What `--name` puts before each tool. */
  #prefix = "";
  #stderr = "";
  #ending: string | undefined;

  private constructor([program, ...args]: Words, cwd: string | undefined) {
    this.#child = spawn(program, args, { cwd, timeout: PROCESS_LIMIT_MS, killSignal: "SIGKILL" });
    const note = (text: unknown) => {
      this.#stderr += text;
    };
    this.#child.on("error", note);
    this.#child.stdin.on("error", note);
    this.#child.stderr.on("data", note);
    this.#child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    this.#closed = new Promise((resolve) => {
      this.#child.on("close", (code, signal) => {
        this.#ending = `\`${[program, ...args].join(" ")}\` ended with ${signal ?? code}\n${this.#stderr}`;
        for (const settle of this.#waiting.values()) settle({ arrivedAt: Number.NaN });
        resolve();
      });
    });
  }

  /** Starts the command and does what every client does first: the handshake, then the tool list. */
  static async connect(
    command: Words,
    { expectedTool, cwd }: { expectedTool?: string; cwd?: string } = {},
  ): Promise<RawClient> {
    const client = new RawClient(command, cwd);
    try {
      const clientInfo = { name: "bench", version: "1.0.0" };
      await client.#request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
      client.#send({ method: "notifications/initialized" });
      client.#prefix = assertListsServerTools((await client.#request("tools/list", {})).result, expectedTool);
      return client;
    } catch (error) {
      await client.close();
      throw error;
    }
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async call(name: string, input: object = {}): Promise<{ text: string; ms: number }> {
    const sentAt = performance.now();
    const { result, arrivedAt } = await this.#request("tools/call", { name: this.#prefix + name, arguments: input });
    const text = result.content?.[0]?.text;
    if (result.isError || text === undefined) throw new Error(`${name} failed: ${JSON.stringify(result)}`);
    return { text, ms: arrivedAt - sentAt };
  }

  async close(): Promise<void> {
    // Not every proxy ends when its input does.
    const impatience = setTimeout(() => this.#child.kill(), 1000);
    this.#child.stdin.end();
    await this.#closed;
    clearTimeout(impatience);
  }

  async #request(method: string, params: object) {
    if (this.#ending) throw new Error(this.#ending);
    const id = ++this.#lastId;
    const { result, error, arrivedAt } = await new Promise<Answer>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ id, method, params });
    });
    this.#waiting.delete(id);
    if (!result) throw new Error(`${method} failed: ${this.#ending ?? JSON.stringify(error)}`);
    return { result, arrivedAt };
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(chunk: Buffer): void {
    const arrivedAt = performance.now();
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...this.#partialLine, chunk.subarray(start, end)]);
      const { id, method, result, error } = JSON.parse(line.toString());
      if (!method) this.#waiting.get(id)?.({ result, error, arrivedAt });
      this.#partialLine = [];
      start = end + 1;
    }
    if (start < chunk.length) this.#partialLine.push(chunk.subarray(start));
  }
}

/** Gives the prefix that the tools have. */
export function assertListsServerTools({ tools = [] }: { tools?: { name: string }[] }, expected = "echo"): string {
  const echo = tools.find(({ name }) => name.endsWith(expected));
  assert(echo, "The server's tools were not listed");
  return echo.name.slice(0, -expected.length);
}
