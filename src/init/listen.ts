/** The key `listen` under `[proxy]`, which makes a client's entry a URL. */
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { parseDataFile, readDataFile } from "../config/data-file.ts";
import { projectFileSchema } from "../config/file-schema.ts";
import { listenAddressOf } from "../config/plan.ts";
import { LISTEN_TOKEN_VARIABLE } from "../config/proxy-options.ts";
import { readTextFile } from "../config/read-text.ts";
import { validate } from "../config/validate.ts";
import { isLoopback } from "../transport/listen/guard.ts";
import { setInToml } from "./edit-toml.ts";
import { table } from "./files.ts";

export interface Endpoint {
  url: string;
  needsToken: boolean;
}

/** A client cannot connect to "all interfaces", so it gets the one that this machine always has. */
const LOOPBACK_OF: Record<string, string> = { "0.0.0.0": "127.0.0.1", "[::]": "[::1]" };

export function endpointAt(listen: string, env: NodeJS.ProcessEnv): Endpoint {
  const { host, port } = listenAddressOf(listen);
  if (port < 1 || port > 65_535) {
    throw new Failure(`A client's entry needs a fixed port from 1 to 65535, and listen is ${listen}.`);
  }
  return {
    url: `http://${LOOPBACK_OF[host] ?? host}:${port}/mcp`,
    needsToken: !isLoopback(host) || Boolean(env[LISTEN_TOKEN_VARIABLE]),
  };
}

export const listenIn = (path: string): string | undefined =>
  validate(projectFileSchema, readDataFile(path), path).proxy?.listen?.toString();

/** As it is written in the file, where a port alone is a number. */
export const listenValue = (listen: string): string | number => Number(listen) || listen;

/** The text of the config file at `path`, with only that key changed. */
export function withListen(path: string, listen: string): string {
  const text = readTextFile(path);
  const value = listenValue(listen);
  const edited = setInToml(text, ["proxy", "listen"], value, /\r\n/.exec(text)?.[0] ?? "\n");
  if (attempt(() => table(parseDataFile(edited, path), "proxy").listen) === value) return edited;
  throw new Failure(`Cannot add to [proxy] in the form that it has in ${path}.`, {
    remedy: "Set listen there yourself.",
  });
}
