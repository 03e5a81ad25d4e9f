import type { CallToolResult, ToolAnnotations } from "@modelcontextprotocol/server";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { notification, resultFor } from "../jsonrpc/message.ts";
import type { Call } from "./client-link.ts";
import { type Era, shapeResult } from "./era.ts";

export interface ToolContext {
  /** Aborted when the client cancels. */
  signal: AbortSignal;
  /** Does nothing unless the client asked for progress. */
  progress(message: string): void;
}

export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

export interface ToolDescription<Input = unknown> {
  name: string;
  description: string;
  input: v.GenericSchema<unknown, Input>;
  annotations: ToolAnnotations;
}

/** A tool that we serve ourselves. It gives one text, or several, or throws a `Failure`. */
export interface OwnTool<Input = unknown> extends ToolDescription<Input> {
  run(input: Input, context: ToolContext): string | string[] | Promise<string | string[]>;
}

export const defineTool = <Input>(tool: OwnTool<Input>): OwnTool => tool;

export const described = <Schema extends v.GenericSchema>(schema: Schema, description: string) =>
  v.pipe(schema, v.description(description));

export function listing({ name, description, input, annotations }: ToolDescription): JsonObject {
  const { $schema: _, ...inputSchema } = toJsonSchema(input, {
    errorMode: "ignore",
    overrideSchema: ({ valibotSchema, jsonSchema }) =>
      valibotSchema.type === "custom" ? { ...jsonSchema, type: "object" } : undefined,
  });
  return { name, description, inputSchema, annotations };
}

export const textResult = (text: string | string[]): CallToolResult => ({
  content: [text].flat().map((item) => ({ type: "text", text: item })),
});

/** It has no `structuredContent`, which clients would check against the tool's output schema. */
export const errorResult = (text: string): CallToolResult => ({ ...textResult(text), isError: true });

export function readArguments<Input>({ name, input }: ToolDescription<Input>, call: Call): Input {
  const parsed = v.safeParse(input, call.json.getExact("params", "arguments") ?? {});
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  const key = v.getDotPath(issue);
  if (issue.message.startsWith("Error: ")) throw new Failure(issue.message);
  if (issue.expected === "never") throw new Failure(`Error: ${name} has no argument '${key}'`);
  if (key && issue.input === undefined) throw new Failure(`Error: ${name} needs the argument '${key}'`);
  throw new Failure(`Error: ${key ?? "arguments"}: ${issue.type === "custom" ? "must be " : ""}${issue.message}`);
}

export function answerTool(call: Call, era: Era, result: object): void {
  call.answer(resultFor(call.json, shapeResult(era, call.method, result)));
}

/** Runs `tool` for a `tools/call` and answers it. The tool starts before this returns. */
export async function serveCall(tool: OwnTool, call: Call, era: Era): Promise<void> {
  const cancelled = new AbortController();
  call.onCancel = () => cancelled.abort();
  const progressToken = (call.json.getExact("params", "_meta") as JsonObject | null | undefined)?.progressToken;
  let steps = 0;
  const progress = (message: string) => {
    if (progressToken === undefined || call.settled) return;
    call.notify(notification("notifications/progress", { progressToken, progress: ++steps, message }));
  };
  try {
    const outcome = tool.run(readArguments(tool, call), { signal: cancelled.signal, progress });
    // Answered at once where possible, so that back-pressure sees it before the next request is read.
    answerTool(call, era, textResult(outcome instanceof Promise ? await outcome : outcome));
  } catch (error) {
    answerTool(call, era, errorResult(Failure.from(error).report));
  }
}
