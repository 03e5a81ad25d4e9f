import { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { plainText } from "../base/text.ts";
import { within } from "../base/time.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { Notification } from "../jsonrpc/message.ts";
import { McpClient, type Replies } from "../mcp/client.ts";
import type { Connection } from "../mcp/connection.ts";
import { type EraChoice, META, TRAITS } from "../mcp/era.ts";
import { PROGRESS_TOKEN_PREFIX, RUNS_CODE } from "../mcp/methods.ts";
import type { Requester } from "../mcp/requests.ts";
import type { InspectedServer, Operation } from "./operations.ts";
import { TimeLimit } from "./time-limit.ts";

/** How long to wait for the cleanup request, such as `tasks/cancel`, after a failure. */
const CLEANUP_TIMEOUT_MS = 1000;

let operationsRun = 0;

export interface Target {
  open(): Promise<Connection>;
  /** Records and shows output that is not JSON-RPC. */
  onNoise?(text: string): void;
  /** The server belongs to a session, and outlives this command. */
  isShared?: boolean;
  /** Throws if the server, now that it is connected, cannot serve this command. */
  afterConnect?(): void;
  isHttp?: boolean;
  /** Where its output goes, if we run it. */
  ring?: LogRing | undefined;
  /** The prefix that the project's proxy gives its tools. */
  prefixName?: string | undefined;
}

export interface InspectorOptions {
  era: EraChoice;
  timeoutMs: number;
  /** Whether progress restarts the time limit. */
  progressExtends: boolean;
  /** The threshold for the server's log messages, if the user chose one. */
  logLevel: string | undefined;
  replies: Replies;
  /** The `_meta` of each request that an operation makes. */
  meta?: JsonObject | undefined;
  onToolsChanged?(): void;
  /** Shows a line to the person or agent at the terminal. */
  show(line: string): void;
}

/** Runs operations on one server. It starts the server on first use, and again if it has exited. */
export class Inspector {
  private current: { client: McpClient; connected: Promise<void> } | undefined;
  private readonly onProgress = new Map<unknown, () => void>();

  constructor(
    private readonly target: Target,
    private readonly options: InspectorOptions,
  ) {}

  /** With `limitMs`, that is its time limit whatever the progress. */
  async run(operation: Operation, signal: AbortSignal, limitMs?: number): Promise<JsonObject> {
    const timeoutMs = limitMs ?? this.options.timeoutMs;
    const { progressExtends, logLevel = "info", meta, show } = this.options;
    const { client, connected } = this.connect();
    const limit = new TimeLimit(
      timeoutMs,
      () => new Failure(`Operation timed out after ${timeoutMs}ms`, { remedy: client.timeoutRemedy() }),
    );
    const progressToken = meta?.progressToken ?? `${PROGRESS_TOKEN_PREFIX}${++operationsRun}`;
    const extend = () => progressExtends && !limitMs && limit.restart();
    this.onProgress.set(progressToken, extend);
    const forwardAbort = () => limit.abort(signal.reason);
    signal.addEventListener("abort", forwardAbort);

    const request: Requester = (method, given) => {
      const params = meta ? { ...given, _meta: { ...meta, ...asObject(given?._meta) } } : given;
      if (!RUNS_CODE.has(method)) return client.request(method, params, limit);
      // A server sends no progress unless it is asked to, and in the stateless era no log messages either.
      const logging = !TRAITS[client.era].hasSession && { [META.logLevel]: logLevel };
      const _meta = { progressToken, ...logging, ...asObject(params?._meta) };
      return client.request(method, { ...params, _meta }, limit);
    };
    let cleanupRequest: (() => Promise<unknown>) | undefined;
    const inspected = (): InspectedServer => ({
      era: client.era,
      serverDescription: client.serverDescription,
      sendsHeaders: TRAITS[client.era].usesHeaders && Boolean(this.target.isHttp),
      request,
      answer: (questions) => client.answerAll(questions),
      get signal() {
        return limit.signal;
      },
      show,
      progress(line) {
        extend();
        show(plainText(line));
      },
      clearTimeLimit: () => limit.clear(),
      onFailure(method, params) {
        cleanupRequest = () => client.request(method, params);
      },
    });
    try {
      return await new Promise((resolve, reject) => {
        limit.addEventListener("abort", reject);
        connected.then(() => operation(inspected()).then(resolve, reject)).catch(reject);
      });
    } catch (error) {
      if (cleanupRequest) await within(cleanupRequest(), CLEANUP_TIMEOUT_MS).catch(() => {});
      throw error;
    } finally {
      limit.clear();
      signal.removeEventListener("abort", forwardAbort);
      this.onProgress.delete(progressToken);
    }
  }

  /** `error` with the server's last output, which usually holds the cause. */
  explain(error: unknown): Failure {
    const failure = Failure.from(error);
    const output = this.current?.client.evidence();
    if (!output || failure.report.includes(output) || (this.current?.client.ended && failure.evidence)) return failure;
    const evidence = [failure.evidence, output].filter(Boolean).join("\n");
    return new Failure(failure.message, { evidence, remedy: failure.remedy });
  }

  async close(): Promise<void> {
    await this.current?.client.close();
  }

  private connect() {
    if (this.current && !this.current.client.ended) return this.current;
    const previous = this.close();
    const client = new McpClient(() => previous.then(this.target.open), {
      era: this.options.era,
      onNotification: (message) => this.handleNotification(message),
      onNoise: this.target.onNoise,
      replies: this.options.replies,
      onUnanswered: ({ message }) => this.options.show(plainText(message)),
    });
    this.current = { client, connected: client.connect().then(() => this.setUp(client)) };
    return this.current;
  }

  private async setUp(client: McpClient): Promise<void> {
    const { logLevel, replies } = this.options;
    this.target.afterConnect?.();
    if (!TRAITS[client.era].hasSession) return;
    // A session's server may remember the roots of an earlier command.
    if (replies.hasRoots && this.target.isShared) client.notify("notifications/roots/list_changed");
    if (!logLevel || this.target.isShared || !client.serverDescription.capabilities.logging) return;
    await client.request("logging/setLevel", { level: logLevel }).catch(() => {});
  }

  private handleNotification({ method, json }: Notification): void {
    const { progressToken, progress, total, message, level, data } = asObject(json.get("params"));
    if (method === "notifications/progress" && this.onProgress.has(progressToken)) {
      this.onProgress.get(progressToken)?.();
      this.options.show(plainText(`[progress] ${progress}${total ? `/${total}` : ""} ${message ?? ""}`.trimEnd()));
    } else if (method === "notifications/tools/list_changed") this.options.onToolsChanged?.();
    else if (method === "notifications/message") {
      this.options.show(plainText(`[${level}] ${typeof data === "string" ? data : JSON.stringify(data)}`));
    }
  }
}
