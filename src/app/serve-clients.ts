import type { Host } from "../base/host.ts";
import { whenAborted, within } from "../base/time.ts";
import { LAST_ANSWERS_MS } from "../mcp/client-link.ts";
import type { SessionOptions } from "../sessions/session.ts";
import { ProxyApp, type ProxyAppOptions } from "./proxy-app.ts";

/** Resolves when the editor has gone. */
function serveOnStdio({ proxy }: ProxyApp, host: Host): Promise<unknown> {
  const editor = proxy.connect("editor", { input: host.stdin, output: host.stdout });
  return editor.ended.then(() => within(editor.link.idle(), LAST_ANSWERS_MS));
}

/** Runs the proxy for the editor on our stdio or for HTTP clients, and for terminals too if the plan names a session. */
export async function serveClients(
  options: ProxyAppOptions,
  terminals: Pick<SessionOptions, "runCommand" | "replacesBackground">,
): Promise<void> {
  const { host, firstPlan } = options;
  const app = new ProxyApp(options);
  const listener = firstPlan.options.listen ? await (await import("./listen.ts")).listenFor(app, host) : undefined;
  const ends = [whenAborted(host.signal), ...(listener ? [] : [serveOnStdio(app, host)])];
  const name = firstPlan.options.session;
  const session = name
    ? new (await import("../sessions/session.ts")).Session({ name, dir: firstPlan.project.dir, ...terminals }, app)
    : undefined;
  await session?.openWhenFree();
  await app.run(Promise.race(ends), session);
  await listener?.close();
}
