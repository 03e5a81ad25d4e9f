import type { Host } from "../base/host.ts";
import { MIB } from "../base/text.ts";
import { listenAddressOf } from "../config/plan.ts";
import { endpointOf } from "../transport/http/server.ts";
import { Listener } from "../transport/listen/listener.ts";
import type { ProxyApp } from "./proxy-app.ts";

/** Opens the port of `--listen`, with the settings of the first plan. Its clients join the proxy as editors. */
export async function listenFor(app: ProxyApp, host: Host): Promise<Listener> {
  const { proxy } = app;
  const { listen = "", listenToken: token, allowOrigin, allowHost, listenIdleTimeout: idleMs } = app.plan.options;
  const listener = new Listener(
    { ...listenAddressOf(listen), token, allowOrigin, allowHost, idleMs },
    {
      attach(peer, passthrough) {
        const isShared = !app.plan.address;
        const client = isShared ? proxy.connect("shared editor", peer) : proxy.connect("editor", peer, passthrough);
        return {
          wake: () => proxy.wake(client),
          isUsable: () => isShared || Boolean(app.plan.address),
          disconnect: () => proxy.disconnect(client),
        };
      },
      serverUrl: () => app.plan.address && (proxy.serverUrl ?? endpointOf(app.plan.address, 1).url),
      currentServer: () => proxy.currentServer(),
      maxMessageBytes: () => app.plan.options.maxMessageSize * MIB,
    },
  );
  const url = await listener.open();
  host.survivesErrors?.();
  // Whatever the log's level, since the port may be one that the system has picked.
  host.stderr.write(`Listening on ${url}\n`);
  return listener;
}
