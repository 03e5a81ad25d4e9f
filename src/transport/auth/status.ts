import { canRenew, type Entry, entryPath } from "./store.ts";

/** What may be shown of a sign-in. */
export function statusOf(entry: Entry) {
  const { url, authServer, client, tokens } = entry;
  const renews = canRenew(entry);
  return {
    url,
    usable: renews || (tokens.expiresAt ?? Number.POSITIVE_INFINITY) > Date.now(),
    issuer: authServer.issuer,
    clientId: client.client_id,
    scope: tokens.scope ?? null,
    expiresAt: tokens.expiresAt ? new Date(tokens.expiresAt).toISOString() : null,
    renews,
    file: entryPath(url),
  };
}

export type Status = ReturnType<typeof statusOf>;
