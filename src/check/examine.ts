/** Starts a server, reads its lists and stops it, recording any problem as a finding. */

import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { plural, shorten } from "../base/text.ts";
import { formatDuration, TIMED_OUT, within } from "../base/time.ts";
import { type Catalog, emptyCatalog, fetchList, offers } from "../catalog/catalog.ts";
import { type Finding, finding, type Rule } from "../catalog/finding.ts";
import { SHUTDOWN_GRACE } from "../child/child.ts";
import type { Target } from "../inspect/inspector.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { METHOD_NOT_FOUND } from "../jsonrpc/message.ts";
import { McpClient, type Replies } from "../mcp/client.ts";
import type { ServerDescription } from "../mcp/description.ts";
import type { Era, EraChoice } from "../mcp/era.ts";
import { LIST_NAMES, LISTS, type ListName } from "../mcp/methods.ts";
import { type Requester, RpcError } from "../mcp/requests.ts";
import { descriptionProblems, pageProblems } from "./results.ts";
import { uiResourceFindings } from "./ui-resources.ts";

/** What we declare as a client: roots, sampling and elicitation, or nothing. */
export const CAPABILITY_CHOICES = ["all", "none"] as const;
export type Capabilities = (typeof CAPABILITY_CHOICES)[number];

export interface ExamineOptions {
  capabilities: Capabilities;
  /** Declared besides, such as an extension. */
  moreCapabilities: JsonObject | undefined;
  era: EraChoice;
  timeoutMs: number;
  slowStartMs: number;
  signal: AbortSignal;
  onOpened?(): void;
}

export interface Examination {
  findings: Finding[];
  /** Missing if it did not start. */
  server?: { era: Era; serverDescription: ServerDescription; startMs: number; prefixName: string | undefined };
  catalog: Catalog;
  /** Whether the catalogue holds all that the server offers. */
  complete: boolean;
}

/** As long as the official clients wait before they send a signal. */
const LONG_GRACE = { ...SHUTDOWN_GRACE, stdinMs: 2000 };
const MAX_NOISE_SHOWN = 5;

export class Examiner {
  private readonly result: Examination = { findings: [], catalog: emptyCatalog(), complete: false };
  private readonly client: McpClient;
  private readonly noise = { lines: 0, first: [] as string[] };
  private target!: Target;
  private deadline = 0;
  private openedAt = 0;
  private isClosing = false;
  private askedAfterClose = false;

  constructor(private readonly options: ExamineOptions) {
    const open = async () => {
      const connection = await this.target.open();
      this.openedAt = performance.now();
      options.onOpened?.();
      return connection;
    };
    const onNoise = (text: string) => {
      if (++this.noise.lines <= MAX_NOISE_SHOWN) this.noise.first.push(shorten(text, 200));
    };
    const replies = options.capabilities === "all" || options.moreCapabilities ? this.replies() : undefined;
    this.client = new McpClient(open, { era: options.era, onNoise, replies, anyVersion: true });
  }

  private replies(): Replies {
    const declareAll = this.options.capabilities === "all";
    const elicitationReply = declareAll ? "decline" : undefined;
    const replies = repliesFrom({ capabilities: this.options.moreCapabilities, elicitationReply }, ".", declareAll);
    const to: Replies["to"] = (method, params) => {
      // Once its stdin is closed we cannot answer, so a server that asks now would hang through no fault of its own.
      this.askedAfterClose = this.isClosing;
      if (this.isClosing) void this.client.close();
      if (method === "sampling/createMessage") throw new Failure("reloaderoo check has no model to sample.");
      return replies.to(method, params);
    };
    return { ...replies, to };
  }

  async run(findTarget: () => Promise<Target>): Promise<Examination> {
    try {
      await this.start(findTarget);
      await this.readLists();
      if (this.result.complete) await this.readUiResources();
    } catch (error) {
      this.reportFailure("start", "The server did not start", error);
    }
    await this.end();
    this.options.signal.throwIfAborted();
    return this.result;
  }

  private report(rule: Rule, message: string, remedy: string, evidence?: string): void {
    this.result.findings.push(finding([rule, undefined, message, remedy], { evidence }));
  }

  private reportFailure(rule: Rule, what: string, error: unknown): void {
    const { message, evidence, remedy = "Correct the cause, then run the check again." } = Failure.from(error);
    const output = this.client.evidence();
    const shown = evidence?.includes(output) ? evidence : [evidence, output].filter(Boolean).join("\n");
    this.report(rule, `${what}: ${message}`, remedy, shown || undefined);
  }

  private async beforeDeadline<T>(work: Promise<T>): Promise<T> {
    const { timeoutMs, signal } = this.options;
    const result = await within(work, Math.max(0, this.deadline - performance.now()), signal);
    if (result !== TIMED_OUT) return result;
    throw new Failure(`No answer within ${timeoutMs}ms.`, { remedy: this.client.timeoutRemedy() });
  }

  private async start(findTarget: () => Promise<Target>): Promise<void> {
    const { client, result, options } = this;
    this.target = await findTarget();
    this.deadline = performance.now() + options.timeoutMs;
    await this.beforeDeadline(client.connect());
    const startMs = Math.round(performance.now() - this.openedAt);
    const { era, serverDescription, rawDescription } = client;
    result.server = { era, serverDescription, startMs, prefixName: this.target.prefixName };
    for (const problem of descriptionProblems(era, rawDescription)) result.findings.push(finding(problem));
    if (startMs <= options.slowStartMs) return;
    const message = `It took ${formatDuration(startMs)} to start. Codex waits about 1s for an optional server, and Cline 1.5s.`;
    this.report("slow-start", message, "Put off slow work until the first call, or raise --slow-start.");
  }

  private async readLists(): Promise<void> {
    const { client, result } = this;
    result.complete = true;
    for (const list of LIST_NAMES.filter((each) => offers(client.serverDescription, each))) {
      try {
        result.catalog[list] = await this.beforeDeadline(this.read(list));
      } catch (error) {
        const isUnknown = error instanceof RpcError && error.code === METHOD_NOT_FOUND;
        // No capability tells whether a server has templates, so clients expect this.
        if (isUnknown && list === "resourceTemplates") continue;
        const { method, kind } = LISTS[list];
        const remedy = `Answer ${method}, or do not declare the ${kind} capability.`;
        this.reportFailure("listing", `${method} failed`, isUnknown ? error.withRemedy(remedy) : error);
        result.complete = false;
        if (!(error instanceof RpcError)) return;
      }
    }
    if (result.complete && LIST_NAMES.every((list) => result.catalog[list].length === 0)) {
      const remedy = "If it has some, declare them in its capabilities: clients ask only for what is declared.";
      this.report("empty", "The server offers no tools, prompts or resources.", remedy);
    }
  }

  private read(list: ListName) {
    const request: Requester = async (method, params) => {
      const page = await this.client.request(method, params);
      for (const each of pageProblems(this.client.era, list, page).map((problem) => finding(problem))) {
        if (each.path?.startsWith(`/${list}`)) this.result.complete = false;
        this.result.findings.push(each);
      }
      return page;
    };
    return fetchList(request, list);
  }

  private async readUiResources(): Promise<void> {
    const { client, result } = this;
    try {
      const found = await this.beforeDeadline(uiResourceFindings(client.request, result.catalog));
      result.findings = result.findings.concat(found);
    } catch (error) {
      this.reportFailure("ui-resource", "Reading a tool's ui:// resource failed", error);
    }
  }

  private async end(): Promise<void> {
    const checksExit = this.result.complete && !this.options.signal.aborted;
    this.isClosing = true;
    const exitedOnStdinEnd = await this.client.close(checksExit ? LONG_GRACE : SHUTDOWN_GRACE);
    if (checksExit && !exitedOnStdinEnd && !this.askedAfterClose) {
      const message = `It still ran ${formatDuration(LONG_GRACE.stdinMs)} after its stdin ended, so it can outlive its client.`;
      this.report("ignores-stdin", message, "Exit, and end any child processes, when stdin ends.");
    }
    const { lines, first } = this.noise;
    if (lines === 0) return;
    const message = `Stdout had ${plural(lines, "line")} of something other than JSON-RPC, for which strict clients disconnect.`;
    this.report("stdout-noise", message, "Write logs and banners to stderr.", first.join("\n"));
  }
}
