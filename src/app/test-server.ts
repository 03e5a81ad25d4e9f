/** The server that `reloaderoo test` runs against. */

import type { Host } from "../base/host.ts";
import { writingTo } from "../base/streams.ts";
import { deferred } from "../base/time.ts";
import { isExternal, type Plan } from "../config/plan.ts";
import type { Target } from "../inspect/inspector.ts";
import { namedServer, type ServerChoice, targetFor } from "./target.ts";

export interface TestServer {
  /** A server that no test has used yet. */
  fresh(): Target;
  plan(): Plan | undefined;
  close(): Promise<void>;
}

/** Behind a proxy, so that a save is built and started as quickly as under `dev`. */
async function watchedServer(
  firstPlan: Plan,
  makePlan: () => Promise<Plan>,
  host: Host,
  onSave: () => void,
): Promise<TestServer> {
  const [{ ProxyApp }, { sessionTarget }] = await Promise.all([
    import("./proxy-app.ts"),
    import("../sessions/connection.ts"),
  ]);
  // What the server and the build print is shown with a failure.
  const quiet = Object.create(host, {
    stderr: { value: writingTo(() => {}) },
  });
  const app = new ProxyApp({ firstPlan, makePlan, host: quiet, restartHint: "run the tests again" });
  let isUnused = true;
  app.events.subscribe({
    // Not its start, since a call that waits for a reload runs on the new server.
    requestEnd() {
      isUnused = false;
    },
    reload({ isForSave, times }) {
      if (!isForSave) return;
      isUnused = times !== undefined;
      onSave();
    },
  });
  const stopped = deferred();
  const running = app.run(stopped.promise, undefined);
  return {
    fresh() {
      if (!isUnused) void app.proxy.supervisor.reload({ kind: "reset", cause: "Starting a fresh server", force: true });
      return sessionTarget({ app });
    },
    plan: () => app.plan,
    close: () => Promise.resolve(stopped.resolve()).then(() => running),
  };
}

/** With `onSave`, the project is watched, if we run its server. */
export async function testServer(choice: ServerChoice & { host: Host }, onSave?: () => void): Promise<TestServer> {
  const named = await namedServer(choice, { watchesAll: onSave !== undefined });
  const plan = "url" in named ? undefined : await named.makePlan();
  if (onSave && plan && !("url" in named) && !isExternal(plan))
    return watchedServer(plan, named.makePlan, choice.host, onSave);
  const target = await targetFor(plan ?? (named as Exclude<typeof named, { makePlan: unknown }>), choice);
  return { fresh: () => target, plan: () => plan, close: async () => {} };
}
