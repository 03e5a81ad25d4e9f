import * as v from "valibot";
import { Failure } from "../base/failure.ts";
import { formatDuration, TIMED_OUT } from "../base/time.ts";
import { isOutput } from "../child/log-line.ts";
import { compilePattern } from "../child/log-query.ts";
import { logArguments } from "../mcp/log-arguments.ts";
import { defineTool, described, type OwnTool, READ_ONLY, type ToolContext } from "../mcp/own-tool.ts";
import { type ManagedProcess, STOP_GRACE } from "./managed-process.ts";
import type { ProcessTable } from "./process-table.ts";
import { lineAppears } from "./readiness.ts";

const INITIAL_LINES = 20;
const FINAL_LINES = 100;
const DEFAULT_WAIT_MS = 30_000;
const PROGRESS_EVERY_MS = 1000;

const BAD_NAME = "Error: Process name must be a non-empty string";
const name = described(v.pipe(v.string(BAD_NAME), v.nonEmpty(BAD_NAME)), "The process's name in the config");
const DESTRUCTIVE = { readOnlyHint: false, destructiveHint: true, openWorldHint: false };

async function withProgress<T>(work: Promise<T>, { progress }: ToolContext, message: string): Promise<T> {
  progress(message);
  const timer = setInterval(progress, PROGRESS_EVERY_MS, message);
  return work.finally(() => clearInterval(timer));
}

const restartProcess = (table: ProcessTable) =>
  defineTool({
    name: "restart_process",
    description: "Start or restart a configured background process, and wait until it is ready or done.",
    input: v.object({ name }, BAD_NAME),
    annotations: DESTRUCTIVE,
    async run({ name }, context) {
      const { managed, config, warnings } = table.startable(name);
      const started = await withProgress(managed.restart(config), context, `Waiting for '${name}' to be ready`);
      const hasEnded = started.outcome === "failed" || started.outcome === "finished";
      const { text, footer } = managed.readLog({ lines: hasEnded ? FINAL_LINES : INITIAL_LINES });
      const notes = [footer, ...warnings].join("\n");
      if (started.outcome === "ready") {
        return [`Process '${name}' started successfully\n\nInitial logs:\n${text || "No output yet"}`, notes];
      }
      if (started.outcome === "finished") return [`Process '${name}' finished successfully\n\nLogs:\n${text}`, notes];
      const what =
        started.outcome === "not ready"
          ? `is running but not ready after ${formatDuration(started.waitedMs)}`
          : "failed to start or exited early";
      throw new Failure(`Process '${name}' ${what}\n\nLogs:\n${text || "No output captured"}`, { remedy: notes });
    },
  });

const getProcessLogs = (table: ProcessTable) =>
  defineTool({
    name: "get_process_logs",
    description: "Read a background process's output, or wait for a line such as the end of a recompile.",
    input: v.object(
      {
        name,
        ...logArguments,
        stream: v.optional(described(v.picklist(["stdout", "stderr", "system", "exit", "error"]), "Only this stream")),
        wait_for: v.optional(
          described(
            v.string(),
            "First wait for a line that matches this regular expression, after since or the last result",
          ),
        ),
        timeout_ms: v.optional(
          described(v.pipe(v.number(), v.minValue(0), v.maxValue(600_000)), `The longest wait (${DEFAULT_WAIT_MS})`),
        ),
      },
      BAD_NAME,
    ),
    annotations: READ_ONLY,
    async run({ name, wait_for, timeout_ms = DEFAULT_WAIT_MS, ...query }, context) {
      const managed = table.find(name);
      let unmet: string | undefined;
      if (wait_for !== undefined) {
        const { since = managed.lastReadCursor, stream } = query;
        const pattern = compilePattern(wait_for, "wait_for");
        const sign = lineAppears(managed.ring, since, pattern, stream ? (line) => line.stream === stream : isOutput);
        const wait = managed.waitFor([sign], timeout_ms, context.signal);
        const first = await withProgress(wait, context, `Waiting for ${wait_for}`);
        const why = first === TIMED_OUT ? ` within ${formatDuration(timeout_ms)}` : ", and the process is not running";
        if (first !== "seen") unmet = `No line after cursor ${since} matched ${pattern}${why}.`;
      }
      const { text, footer } = managed.readLog(query);
      if (unmet) throw new Failure(unmet, { evidence: text, remedy: footer });
      return [text || "No logs available", footer];
    },
  });

function statusLine([name, managed]: [string, ManagedProcess | undefined]): string {
  const { status = "stopped", pid, error } = managed ?? {};
  return `${name}: ${status}${pid ? ` (PID: ${pid})` : ""}${error ? ` - Error: ${error}` : ""}`;
}

/** The tools of `reloaderoo processes`, which `dev` offers too. */
export const processTools = (table: ProcessTable): OwnTool[] => [
  restartProcess(table),
  getProcessLogs(table),
  defineTool({
    name: "list_processes",
    description: "List the configured background processes and their status.",
    input: v.object({}),
    annotations: READ_ONLY,
    run() {
      const { entries, warnings } = table.list();
      return [entries.map(statusLine).join("\n") || "No processes configured", ...warnings];
    },
  }),
  defineTool({
    name: "stop_process",
    description: "Stop one background process. Its logs are kept.",
    input: v.object({ name }, BAD_NAME),
    annotations: { ...DESTRUCTIVE, idempotentHint: true },
    async run({ name }) {
      await table.find(name).stop(STOP_GRACE);
      return `Process '${name}' stopped`;
    },
  }),
  defineTool({
    name: "stop_all",
    description: "Stop every background process. Their logs are kept.",
    input: v.object({}),
    annotations: { ...DESTRUCTIVE, idempotentHint: true },
    run: () => table.stopAll().then(() => "All processes stopped"),
  }),
];
