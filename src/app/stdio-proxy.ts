import { whenAborted, within } from "../base/time.ts";
import { LAST_ANSWERS_MS } from "../mcp/client-link.ts";
import type { SessionOptions } from "../sessions/session.ts";
import { ProxyApp, type ProxyAppOptions } from "./proxy-app.ts";

/** Runs the proxy for the editor on our stdin and stdout, and for terminals too if the plan names a session. */
export async function serveOnStdio(
  options: ProxyAppOptions,
  terminals: Pick<SessionOptions, "runCommand" | "replacesBackground">,
): Promise<void> {
  const { host, firstPlan } = options;
  const app = new ProxyApp(options);
  const editor = app.proxy.connect("editor", { input: host.stdin, output: host.stdout });
  const editorGone = editor.ended.then(() => within(editor.link.idle(), LAST_ANSWERS_MS));
  const name = firstPlan.options.session;
  const session = name
    ? new (await import("../sessions/session.ts")).Session({ name, dir: firstPlan.project.dir, ...terminals }, app)
    : undefined;
  await session?.openWhenFree();
  await app.run(Promise.race([editorGone, whenAborted(host.signal)]), session);
}
