import type { Host } from "../base/host.ts";
import { VERSION } from "../base/version.ts";
import { loadProcesses } from "../config/processes-file.ts";
import { serveTools } from "../mcp/tool-server.ts";
import { ProcessTable } from "../processes/process-table.ts";
import { processTools } from "../processes/tools.ts";

/** Serves the tools for the project's background processes on stdio, and stops the processes at the end. */
export async function serveProcessTools(configFile: string | undefined, host: Host): Promise<void> {
  const dir = process.cwd();
  const table = new ProcessTable(() => loadProcesses(dir, configFile, host.env));
  await serveTools(host, { name: "reloaderoo-processes", version: VERSION }, processTools(table));
  await table.close();
}
