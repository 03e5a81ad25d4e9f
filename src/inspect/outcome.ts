import type { JsonObject } from "../base/record.ts";
import { withoutEra } from "../mcp/era.ts";
import { RpcError } from "../mcp/requests.ts";

export const EXIT_TOOL_ERROR = 5;

/** The server's own answer to a call, as it is in either era. */
export type Outcome = { result: JsonObject; error?: undefined } | { result?: undefined; error: JsonObject };

/** Rejects unless the server has answered. */
export const outcomeOf = (answer: Promise<JsonObject>): Promise<Outcome> =>
  answer.then(
    (result) => ({ result: withoutEra(result) }),
    (error) => (error instanceof RpcError && !error.isOurs ? { error: error.error } : Promise.reject(error)),
  );

export const hasFailed = ({ result }: Outcome): boolean => !result || result.isError === true;
