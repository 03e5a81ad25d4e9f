import { pageOptions } from "../../config/inspect-options.ts";
import { command } from "../command.ts";

export const ui = command({
  meta: { description: "Watch a session's calls and reloads in a browser, and make calls there" },
  options: pageOptions,
  serverCommand: "after --",
  examples: ["reloaderoo ui", "reloaderoo ui --session api --no-open", "reloaderoo ui -- node server.js"],
  async run(invocation) {
    const { session, host } = invocation;
    if (!session) return (await import("../../app/page.ts")).servePage(invocation).then(() => 0);
    // In a session, the input is one request of the page's. The first is empty.
    const request = await host.readInput("-");
    if (request) await (await import("../../app/page-operations.ts")).answerPage(session, invocation, request);
    else await (await import("../../app/session-target.ts")).requireSameServer(invocation, session);
    return 0;
  },
});
