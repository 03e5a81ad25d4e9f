import type { Greeting } from "../mcp/era.ts";
import type { Opening } from "./opening.ts";
import type { ProxyContext } from "./settings.ts";
import type { Survey } from "./survey.ts";
import { Toolbox } from "./toolbox.ts";
import { callServerTool } from "./tools/call-server-tool.ts";
import { getServerLogs } from "./tools/get-server-logs.ts";
import { type Restartable, restartServer } from "./tools/restart-server.ts";

/** The proxy's three tools, joined to what they work on. */
export function createToolbox(
  { settings, ring, trace }: ProxyContext,
  survey: Survey,
  opening: Opening,
  proxy: Pick<Restartable, "restart"> & { greeting(): Greeting | undefined },
): Toolbox {
  const restart = restartServer({
    restart: proxy.restart,
    view: () => ({
      prefix: settings.prefix,
      era: opening.era ?? "handshake",
      passageName: opening.byGuest ? undefined : toolbox.passageName,
      problems: [...survey.problems.values()],
      unseen: opening.byGuest ? [] : opening.needsReconnect(proxy.greeting()),
    }),
  });
  const passage = callServerTool(() => ({
    now: survey.catalog.tools,
    firstListed: toolbox.firstListed,
    prefix: settings.prefix,
  }));
  const toolbox: Toolbox = new Toolbox(settings, survey, restart, [getServerLogs(ring), passage], trace);
  return toolbox;
}
