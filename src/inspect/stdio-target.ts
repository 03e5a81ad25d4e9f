import type { Command } from "../child/command.ts";
import { LogRing } from "../child/log-ring.ts";
import { connectionTo, type StdioOptions, startServer } from "../mcp/connection.ts";
import type { Target } from "./inspector.ts";

/** A server that we start ourselves. Without `echo` its output appears only in failures. */
export function stdioTarget(command: Command, echo?: (output: Buffer | string) => void): Target {
  const ring = new LogRing();
  const options: StdioOptions = { ring, echo, whereTheRestIs: "shown on stderr unless --quiet is given" };
  return {
    open: async () => connectionTo(await startServer(command, options), options),
    onNoise(text) {
      ring.add("stdout", text);
      echo?.(`[stdout, not JSON-RPC: clients may drop the server for it] ${text}\n`);
    },
  };
}
