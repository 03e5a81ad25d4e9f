import type { LogRing } from "../child/log-ring.ts";
import type { ProxySettings } from "./settings.ts";
import type { Survey } from "./survey.ts";
import { Toolbox } from "./toolbox.ts";
import { CALL_SERVER_TOOL, callServerTool } from "./tools/call-server-tool.ts";
import { getServerLogs } from "./tools/get-server-logs.ts";
import { type Restartable, restartServer } from "./tools/restart-server.ts";

/** The proxy's three tools, joined to what they work on. */
export function createToolbox(
  settings: ProxySettings,
  survey: Survey,
  ring: LogRing,
  proxy: Omit<Restartable, "passageName">,
): Toolbox {
  const passageName = () => (settings.devTools === "all" ? toolbox.shownName(CALL_SERVER_TOOL) : undefined);
  const toolbox: Toolbox = new Toolbox(settings, survey, restartServer({ ...proxy, passageName }), [
    getServerLogs(ring),
    callServerTool(() => ({ now: survey.catalog.tools, firstListed: toolbox.firstListed })),
  ]);
  return toolbox;
}
