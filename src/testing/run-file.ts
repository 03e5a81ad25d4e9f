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
import { valueAt } from "./paths.ts";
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
  private readonly updates: { path: Test["path"]; value: unknown }[] = [];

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

  async run(
    file: TestFile,
    onTest: (result: TestResult) => void,
  ): Promise<Pick<FileResult, "tests" | "tools" | "called">> {
    const { grep, signal } = this.settings;
    await this.started.catch(async (error) => {
      await this.close();
      throw this.hidden(this.inspector.explain(error));
    });
    const tests: TestResult[] = [];
    const called = new Set<string>();
    for (const test of file.tests) {
      signal.throwIfAborted();
      const isSkipped = grep?.test(test.name) === false;
      const skipped = { name: test.name, line: file.yaml.lineOf(test.path), state: "skipped", ms: 0 } as const;
      const result = isSkipped ? skipped : { ...skipped, ...(await this.runTest(test, file)) };
      if (!isSkipped && test.kind === "call") called.add(test.subject);
      tests.push(result);
      onTest(result);
    }
    if (this.updates.length > 0) {
      const { replacement, writeEdits } = await import("./yaml-write.ts");
      writeEdits(
        file.path,
        file.yaml,
        this.updates.map(({ path, value }) => replacement(file.yaml, path, value)),
      );
    }
    return { tests, tools: [...this.tools.names], called: [...called] };
  }

  close(): Promise<void> {
    return this.inspector.close();
  }

  private async runTest(test: Test, { yaml }: TestFile): Promise<Omit<TestResult, "name" | "line">> {
    const { ring } = this.target;
    const [cursor, startedAt] = [ring?.cursor ?? 0, performance.now()];
    this.shown = [];
    let mismatches: Mismatch[];
    let line: number | undefined;
    try {
      this.replies = this.repliesFor(test);
      const outcome = await outcomeOf(this.inspector.run(this.operationOf(test), this.settings.signal, test.timeout));
      mismatches = [...compare(test.expect ?? {}, outcome, this.variables), ...this.keep(test, outcome)];
    } catch (error) {
      this.settings.signal.throwIfAborted();
      if (error instanceof UnknownArgument) line = yaml.lineOf([...test.path, "arguments", error.key]);
      mismatches = [{ key: undefined, message: inTestTerms(this.hidden(Failure.from(error)).report, test) }];
    }
    const ms = Math.round((performance.now() - startedAt) * 100) / 100;
    // What the server printed before its answer may be read just after it.
    await nextTurn();
    if (mismatches.length === 0) return { state: "passed", ms };
    if (this.settings.update && this.update(test, mismatches)) return { state: "updated", ms };
    const printed = (ring?.since(cursor) ?? [])
      .filter((each) => isOutput(each) && each.cursor >= cursor)
      .map(({ text }) => text);
    const problems = mismatches.map(({ key, message, diff }) => ({
      line: line ?? yaml.lineOf(key ? [...test.path, "expect", key] : test.path),
      message,
      diff,
    }));
    return {
      state: "failed",
      ms,
      problems,
      stderr: this.variables.mask.hide(excerpt([...printed, ...this.shown], "last", "not shown")),
    };
  }

  /** False unless the test would pass with what can be written. */
  private update({ path, expect }: Test, mismatches: Mismatch[]): boolean {
    if (!mismatches.every(({ key, received }) => key && received !== undefined)) return false;
    const updates = mismatches.map(({ key = "text", received }) => ({
      path: [...path, "expect", key],
      value: this.variables.conceal(received, expect?.[key]),
    }));
    const hiddenIn = (data: unknown) => stringifyExact(data).split(HIDDEN).length;
    if (hiddenIn(updates) > hiddenIn(mismatches.map(({ received }) => received))) return false;
    this.updates.push(...updates);
    return true;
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

  private keep({ keep = {} }: Test, outcome: Outcome): Mismatch[] {
    return Object.entries(keep).flatMap(([name, path]) => {
      const value = valueAt({ text: messageIn(outcome), ...(outcome.result ?? outcome) }, path);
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
