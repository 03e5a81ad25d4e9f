import type { ProxyContext } from "./settings.ts";
import type { Survey } from "./survey.ts";
import { Toolbox } from "./toolbox.ts";
import { CALL_SERVER_TOOL, callServerTool } from "./tools/call-server-tool.ts";
import { getServerLogs } from "./tools/get-server-logs.ts";
import { type Restartable, restartServer } from "./tools/restart-server.ts";

/** The proxy's three tools, joined to what they work on. */
export function createToolbox(
  { settings, ring, trace }: ProxyContext,
  survey: Survey,
  proxy: Pick<Restartable, "restart" | "needsReconnect" | "era">,
): Toolbox {
  const restart = restartServer({
    ...proxy,
    passageName: () =>
      settings.devTools === "all" && !settings.restartHint ? toolbox.shownName(CALL_SERVER_TOOL) : undefined,
    prefix: () => settings.prefix,
  });
  const passage = callServerTool(() => ({
    now: survey.catalog.tools,
    firstListed: toolbox.firstListed,
    prefix: settings.prefix,
  }));
  const toolbox: Toolbox = new Toolbox(settings, survey, restart, [getServerLogs(ring), passage], trace);
  return toolbox;
}
