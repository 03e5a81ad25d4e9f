import { whenAborted } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { text } from "../../config/option.ts";
import { loadProcesses } from "../../config/processes-file.ts";
import { serveTools } from "../../mcp/tool-server.ts";
import { ProcessTable } from "../../processes/process-table.ts";
import { processTools } from "../../processes/tools.ts";
import { command } from "../command.ts";

export const processes = command({
  meta: { description: "Serve MCP tools that run a project's background processes, such as a dev server" },
  options: {
    config: text({ hint: "file", description: "Read this file instead of rewatch.config.json and reloaderoo.toml" }),
  },
  examples: ["reloaderoo processes", "reloaderoo processes --config ~/code/shop/reloaderoo.toml"],
  async run({ options, host }) {
    const dir = process.cwd();
    const table = new ProcessTable(() => loadProcesses(dir, options.config, host.env));
    const serverInfo = { name: "reloaderoo-processes", version: VERSION };
    const served = serveTools({ input: host.stdin, output: host.stdout }, serverInfo, processTools(table));
    await Promise.race([served, whenAborted(host.signal)]);
    await table.close();
    return 0;
  },
});
