/** Follows a call that the server runs as a task, in either era. */

import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { sleep, within } from "../base/time.ts";
import type { ServerDescription } from "./description.ts";
import type { Era } from "./era.ts";
import { type Requester, RpcError } from "./requests.ts";

const DEFAULT_POLL_MS = 1000;
/** A server that suggests no pause at all is not flooded. */
const SHORTEST_POLL_MS = 20;

/** What following a task needs of a client. */
export interface TaskClient {
  era: Era;
  serverDescription: ServerDescription;
  request: Requester;
  /** The user's replies to a server's questions, under the questions' keys. */
  answer(questions: JsonObject): Promise<JsonObject>;
  /** Aborts at the time limit, or when the user gives up. */
  signal: AbortSignal;
  /** Shows a line that counts as progress for the time limit. */
  progress(line: string): void;
  /** Names a last request to send if the operation fails or is given up. */
  onFailure(method: string, params: JsonObject): void;
}

/** In the handshake era the client asks for a task, if the tool's definition says so. Later the server decides. */
export const takesTasks = ({ era, serverDescription: { capabilities } }: TaskClient): boolean =>
  era === "handshake" && Boolean(asObject(asObject(asObject(capabilities.tasks).requests).tools).call);

/** Calls `tool`, and gives its result whether or not it runs as a task. */
export async function callMaybeAsTask(server: TaskClient, params: JsonObject, tool: JsonObject): Promise<JsonObject> {
  const asTask = takesTasks(server) && asObject(tool.execution).taskSupport === "required";
  const result = await server.request("tools/call", asTask ? { ...params, task: {} } : params);
  const task = asTask ? result.task : result.resultType === "task" && result;
  return isObject(task) ? followTask(server, task) : result;
}

const pauseAfter = ({ pollInterval, pollIntervalMs }: JsonObject) =>
  Math.max(Number(pollIntervalMs ?? pollInterval ?? DEFAULT_POLL_MS) || 0, SHORTEST_POLL_MS);

const ending = (how: string, { statusMessage }: JsonObject) =>
  new Failure(`The task ${how}${statusMessage ? `: ${statusMessage}` : "."}`);

/** Gives the call's own result. The task is cancelled if we give up on it. */
async function followTask(server: TaskClient, created: JsonObject): Promise<JsonObject> {
  const { era, request, signal } = server;
  const { taskId } = created;
  server.onFailure("tasks/cancel", { taskId });
  let outcome: Promise<JsonObject> | undefined;
  const fetchOutcome = () => (outcome ??= request("tasks/result", { taskId }));
  const answered = new Set<string>();
  let shown = "";

  for (let task = created; ; task = await request("tasks/get", { taskId })) {
    const state = [task.status, task.statusMessage].filter(Boolean).join(": ");
    if (state !== shown) server.progress(`[task] ${state}`);
    shown = state;

    if (task.status === "cancelled") throw ending("was cancelled", task);
    const hasEnded = task.status === "completed" || task.status === "failed";
    if (hasEnded && era === "handshake") {
      return fetchOutcome().catch((error) => {
        throw task.status === "failed" && task.statusMessage ? ending("failed", task) : error;
      });
    }
    if (hasEnded) {
      if (task.error) throw new RpcError(task.error);
      if (task.result) return asObject(task.result);
      // Only `tasks/get` has the outcome of a task that had ended when it was created.
      if (task === created) continue;
      throw ending(task.status === "failed" ? "failed" : "ended with no result", task);
    }

    // In the handshake era a task's questions come only while its result is being waited for.
    if (task.status === "input_required" && era === "handshake") fetchOutcome();
    const questions = Object.entries(asObject(task.inputRequests)).filter(([key]) => !answered.has(key));
    if (questions.length > 0) {
      await request("tasks/update", { taskId, inputResponses: await server.answer(Object.fromEntries(questions)) });
      for (const [key] of questions) answered.add(key);
    }
    const early = await (outcome ? within(outcome, pauseAfter(task), signal) : sleep(pauseAfter(task), signal));
    if (typeof early === "object") return early;
  }
}
