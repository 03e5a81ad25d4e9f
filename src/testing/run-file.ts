/** Runs one file's tests in order, on one fresh server. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject, mapLeaves } from "../base/record.ts";
import { HIDDEN } from "../base/secrets.ts";
import { excerpt } from "../base/text.ts";
import { isOutput } from "../child/log-line.ts";
import { callTool } from "../inspect/call-tool.ts";
import { Inspector, type InspectorOptions, type Target } from "../inspect/inspector.ts";
import { getPrompt, type Operation, readResource } from "../inspect/operations.ts";
import { hasFailed, type Outcome, outcomeOf } from "../inspect/outcome.ts";
import { followSchema, UnknownArgument } from "../inspect/typed-arguments.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { Replies } from "../mcp/client.ts";
import { compare, type Mismatch, messageIn } from "./compare.ts";
import { stepsOf, valueAt } from "./paths.ts";
import type { FileResult, TestResult } from "./results.ts";
import { asValues, type Test, type TestFile } from "./test-file.ts";
import { ToolList } from "./tool-list.ts";
import { Variables } from "./variables.ts";

export interface RunSettings {
  inspector: Omit<InspectorOptions, "replies" | "show">;
  /** The replies with those of one test over the command line's. */
  repliesWith(own: { samplingReply?: string; elicitationReply?: string }): Replies;
  /** The server's variables, and the values that must not be shown or written. */
  env: NodeJS.ProcessEnv;
  secrets: string[];
  grep: RegExp | undefined;
  update: boolean;
  signal: AbortSignal;
}

interface Update {
  path: Test["path"];
  value: unknown;
}

/** Remedies name flags, where a test has keys of its own. */
const inTestTerms = (report: string, { timeout }: Test) =>
  report
    .replace(/pass --(sampling|elicitation)-reply <\w+>/g, "give the test `$1:`")
    .replace("Raise --timeout", timeout ? "Raise the test's timeout" : "$&");

export class FileRun {
  private readonly inspector: Inspector;
  private readonly tools = new ToolList();
  private readonly variables: Variables;
  private readonly usualReplies: Replies;
  private replies: Replies;
  /** The protocol's log messages during the test under way. */
  private shown: string[] = [];
  private readonly started: Promise<unknown>;
  /** The failed tests that pass once these are written. */
  private readonly updates = new Map<TestResult, Update[]>();

  /** The server starts at once, so that it does so while the file is read. */
  constructor(
    private readonly target: Target,
    private readonly settings: RunSettings,
  ) {
    this.variables = new Variables(settings.env, settings.secrets);
    this.replies = this.usualReplies = settings.repliesWith({});
    this.inspector = new Inspector(target, {
      ...settings.inspector,
      replies: { ...this.replies, to: (method, params) => this.replies.to(method, params) },
      show: (line) => this.shown.push(line),
      onToolsChanged: this.tools.forget,
    });
    // A server that cannot list its tools may still run one.
    this.started = this.inspector.run(
      (server) =>
        this.tools.load(server).then(
          () => ({}),
          () => ({}),
        ),
      settings.signal,
    );
    this.started.catch(() => {});
  }

  /** Fills in `result` as it goes. An updated test is reported last, once it is known whether the file was written. */
  async run(file: TestFile, result: FileResult, onTest: (result: TestResult) => void): Promise<void> {
    const { grep, signal } = this.settings;
    await this.started.catch(async (error) => {
      await this.close();
      throw this.hidden(this.inspector.explain(error));
    });
    const called = new Set<string>();
    for (const test of file.tests) {
      signal.throwIfAborted();
      const isSkipped = grep?.test(test.name) === false;
      const ran: TestResult = { name: test.name, line: file.yaml.lineOf(test.path), state: "skipped", ms: 0 };
      if (!isSkipped) await this.runTest(test, file, ran);
      if (!isSkipped && test.kind === "call") called.add(test.subject);
      result.tests.push(ran);
      if (!this.updates.has(ran)) onTest(ran);
    }
    Object.assign(result, { tools: [...this.tools.names], called: [...called] });
    try {
      if (this.updates.size > 0) await this.writeUpdates(file);
    } finally {
      for (const ran of this.updates.keys()) onTest(ran);
    }
  }

  close(): Promise<void> {
    return this.inspector.close();
  }

  private async runTest(test: Test, { yaml }: TestFile, result: TestResult): Promise<void> {
    const { ring } = this.target;
    const startedAt = performance.now();
    // The evidence of a crash is taken from the ring too.
    ring?.clear();
    this.shown = [];
    let mismatches: Mismatch[];
    let line: number | undefined;
    try {
      this.replies = this.repliesFor(test);
      const outcome = await outcomeOf(this.inspector.run(this.operationOf(test), this.settings.signal, test.timeout));
      mismatches = compare(test.expect ?? {}, outcome, this.variables);
      if (test.keep) mismatches.push(...this.keep(test.keep, outcome));
    } catch (error) {
      this.settings.signal.throwIfAborted();
      if (error instanceof UnknownArgument) line = yaml.lineOf([...test.path, "arguments", error.key]);
      mismatches = [{ key: undefined, message: inTestTerms(this.hidden(Failure.from(error)).report, test) }];
    }
    result.ms = Math.round((performance.now() - startedAt) * 100) / 100;
    // What the server printed before its answer may be read just after it.
    await nextTurn();
    result.state = mismatches.length === 0 ? "passed" : "failed";
    if (mismatches.length === 0) return;
    result.problems = mismatches.map(({ key, message, diff }) => ({
      line: line ?? yaml.lineOf(key ? [...test.path, "expect", key] : test.path),
      message,
      diff,
    }));
    const printed = (ring?.since(0) ?? []).filter(isOutput).map(({ text }) => text);
    result.stderr = this.variables.mask.hide(excerpt([...printed, ...this.shown], "last", "not shown"));
    const updates = this.settings.update && this.updatesFor(test, mismatches);
    if (updates) this.updates.set(result, updates);
  }

  private async writeUpdates({ path, yaml }: TestFile): Promise<void> {
    const { replacement, writeEdits } = await import("./yaml-write.ts");
    const changes = [...this.updates.values()].flat().map(({ path, value }) => replacement(yaml, path, value));
    writeEdits(path, yaml, changes);
    for (const result of this.updates.keys())
      Object.assign(result, { state: "updated", problems: undefined, stderr: undefined });
  }

  /** Undefined unless the test would pass with what can be written. */
  private updatesFor({ path, expect }: Test, mismatches: Mismatch[]): Update[] | undefined {
    if (!mismatches.every(({ key, received }) => key && received !== undefined)) return undefined;
    const updates = mismatches.map(({ key = "text", received }) => ({
      path: [...path, "expect", key],
      value: this.variables.conceal(received, expect?.[key]),
    }));
    const hiddenIn = (data: unknown) => stringifyExact(data).split(HIDDEN).length;
    return hiddenIn(updates) > hiddenIn(mismatches.map(({ received }) => received)) ? undefined : updates;
  }

  private operationOf({ kind, subject, arguments: given = {}, exact, expect }: Test): Operation {
    const name = this.variables.inText(subject);
    const args = this.variables.expand(given);
    if (kind === "read") return readResource(name);
    if (kind === "prompt") return getPrompt(name, (exact ? asValues(args) : mapLeaves(args, String)) as JsonObject);
    return async (server) => {
      const tool = await this.tools.find(server, name).catch(() => undefined);
      const typed = exact || !isObject(tool) ? asValues(args) : followSchema(args, asObject(tool.inputSchema));
      const answer = callTool(name, typed as JsonObject, [], async () => tool ?? {})(server);
      // A mistyped name must not pass for the error that was meant.
      const isAnyError = typeof (expect?.error ?? true) === "boolean" && !expect?.result;
      const outcome = typeof tool === "string" && isAnyError && (await outcomeOf(answer));
      if (outcome && hasFailed(outcome)) throw new Failure(tool, { evidence: messageIn(outcome) });
      return answer;
    };
  }

  private repliesFor({ sampling, elicitation }: Test): Replies {
    if (sampling === undefined && elicitation === undefined) return this.usualReplies;
    const textOf = (reply: unknown) =>
      typeof reply === "string" ? this.variables.inText(reply) : stringifyExact(asValues(this.variables.expand(reply)));
    return this.settings.repliesWith({
      ...(sampling !== undefined && { samplingReply: textOf(sampling) }),
      ...(elicitation !== undefined && { elicitationReply: textOf(elicitation) }),
    });
  }

  private keep(paths: Record<string, string>, outcome: Outcome): Mismatch[] {
    return Object.entries(paths).flatMap(([name, path]) => {
      const value = valueAt({ text: messageIn(outcome), ...(outcome.result ?? outcome) }, stepsOf(path));
      if (value === undefined)
        return { key: undefined, message: `The result has nothing at ${path}, to keep as ${name}.` };
      this.variables.kept.set(name, value);
      return [];
    });
  }

  private hidden({ report }: Failure): Failure {
    return new Failure(this.variables.mask.hide(report));
  }
}
