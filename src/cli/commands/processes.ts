import { serveProcessTools } from "../../app/process-server.ts";
import { text } from "../../config/option.ts";
import { command } from "../command.ts";

export const processes = command({
  meta: { description: "Serve MCP tools that run a project's background processes, such as a dev server" },
  options: {
    config: text({ hint: "file", description: "Read this file instead of rewatch.config.json and reloaderoo.toml" }),
  },
  examples: ["reloaderoo processes", "reloaderoo processes --config ~/code/shop/reloaderoo.toml"],
  async run({ options, host }) {
    await serveProcessTools(options.config, host);
    return 0;
  },
});
