import { computeScopeUnion, type FetchLike } from "@modelcontextprotocol/client";
import { Secrets } from "../http/secrets.ts";
import { loginCommand } from "./challenge.ts";
import { requestTokens, requestUnattended } from "./grants.ts";
import { step } from "./oauth-fetch.ts";
import { type Entry, updateEntry, usesBrowser } from "./store.ts";

async function newTokens(entry: Entry, fetchFn: FetchLike): Promise<Entry["tokens"]> {
  if (!usesBrowser(entry.settings)) return requestUnattended(entry, fetchFn);
  const { refresh = "", scope } = entry.tokens;
  const grant = new URLSearchParams({ grant_type: "refresh_token", refresh_token: refresh });
  const tokens = await requestTokens({ ...entry, scope }, grant, fetchFn);
  return { ...tokens, refresh: tokens.refresh ?? refresh };
}

/** Replaces the tokens of `old`, unless another process has done so, or has signed out. */
export function renew(old: Entry, moreScope?: string): Promise<void> {
  return updateEntry(old.url, async (stored) => {
    if (!stored) return undefined;
    const scope = computeScopeUnion(stored.scope, moreScope);
    if (stored.tokens.issuedAt !== old.tokens.issuedAt && scope === stored.scope) return stored;
    const wanted = { ...stored, scope };
    const failure = {
      message: `Cannot renew the token for ${old.url}.`,
      remedy: `Try again, or sign in anew: ${loginCommand(old.url, moreScope)}`,
    };
    const secrets = new Secrets([stored.tokens.access], []);
    return { ...wanted, tokens: await step(secrets, failure, (fetchFn) => newTokens(wanted, fetchFn)) };
  });
}
