import { type Command, command } from "./command.ts";

export const root: Command = command({
  meta: { description: "Hot-reload proxy and command-line inspector for MCP servers" },
  examples: [
    "reloaderoo --watch src -- node src/server.js",
    "reloaderoo init && reloaderoo dev",
    "reloaderoo inspect list-tools -- node server.js",
    "reloaderoo help inspect call-tool",
  ],
  subCommands: {
    proxy: async () => (await import("./commands/proxy.ts")).proxy,
    dev: async () => (await import("./commands/dev.ts")).dev,
    init: async () => (await import("./commands/init.ts")).init,
    inspect: async () => (await import("./commands/inspect.ts")).inspect,
    session: async () => (await import("./commands/session.ts")).session,
    ui: async () => (await import("./commands/ui.ts")).ui,
    test: async () => (await import("./commands/test.ts")).test,
    check: async () => (await import("./commands/check.ts")).check,
    auth: async () => (await import("./commands/auth.ts")).auth,
    processes: async () => (await import("./commands/processes.ts")).processes,
    info: async () => (await import("./commands/info.ts")).info,
    completion: async () => (await import("./commands/completion.ts")).completionFor(root),
  },
});
