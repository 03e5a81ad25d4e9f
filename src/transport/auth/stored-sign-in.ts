import type { IncomingMessage } from "node:http";
import { statOf } from "../../base/folders.ts";
import type { AuthHeaders, SignIn } from "../http/endpoint.ts";
import type { Secrets } from "../http/secrets.ts";
import { readChallenge } from "./challenge.ts";
import { canRenew, type Entry, entryPath, readEntry, usesBrowser } from "./store.ts";

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const RENEW_AHEAD_MS = 30_000;

const isDue = ({ issuedAt, expiresAt }: Entry["tokens"]) =>
  expiresAt !== undefined && Date.now() >= expiresAt - Math.min(RENEW_AHEAD_MS, (expiresAt - issuedAt) / 2);

const authorizationOf = ({ tokens }: Entry) => `${tokens.type} ${tokens.access}`;

/** Signs requests with what `auth login` stored. A request costs one `stat`, which notices a login or a logout. */
export class StoredSignIn implements SignIn {
  private readonly path: string;
  private loaded: { stamp: string; entry: Entry | undefined } | undefined;
  private renewal: Promise<void> | undefined;
  /** A token whose renewal failed. It is sent as it is, and renewal is tried again only if the server refuses it. */
  private unrenewed: string | undefined;
  private dpopNonce: string | undefined;

  constructor(
    private readonly url: string,
    private readonly secrets: Secrets,
  ) {
    this.path = entryPath(url);
  }

  headers(method: string, url: URL): Promise<AuthHeaders | undefined> | undefined {
    const entry = this.current();
    return entry && this.sign(entry, method, url);
  }

  async recover(response: IncomingMessage, sent: AuthHeaders | undefined, retries: number): Promise<boolean> {
    const entry = this.current();
    // A bound token may need one retry for the server's nonce, and one for a renewal.
    if (!entry || retries >= (entry.dpopKey ? 2 : 1)) return false;
    if (sent?.authorization !== authorizationOf(entry)) return true;
    const { error, scope } = readChallenge(response.headers["www-authenticate"]);
    if (error === "use_dpop_nonce") this.dpopNonce = response.headers["dpop-nonce"]?.toString();
    else if (error === "insufficient_scope" && scope && !usesBrowser(entry.settings)) await this.renew(entry, scope);
    else if (response.statusCode === 401 && canRenew(entry)) await this.renewOnce(entry);
    else return false;
    return true;
  }

  private current(): Entry | undefined {
    const stats = statOf(this.path);
    if (!stats) return undefined;
    const stamp = `${stats.ino} ${stats.ctimeMs}`;
    if (stamp !== this.loaded?.stamp) {
      const entry = readEntry(this.url);
      this.loaded = { stamp, entry };
      this.secrets.remember([entry?.tokens.access, entry?.tokens.refresh, entry?.client.client_secret]);
    }
    return this.loaded.entry;
  }

  private async sign(entry: Entry, method: string, url: URL): Promise<AuthHeaders | undefined> {
    const signing = isDue(entry.tokens) ? await this.renewedIfPossible(entry) : entry;
    if (!signing) return undefined;
    const authorization = authorizationOf(signing);
    if (signing.tokens.type === "Bearer" || !signing.dpopKey) return { authorization };
    const { dpopProof } = await import("./jwt.ts");
    return { authorization, dpop: dpopProof(signing.dpopKey, method, url, this.dpopNonce, signing.tokens.access) };
  }

  private async renewedIfPossible(entry: Entry): Promise<Entry | undefined> {
    if (!canRenew(entry) || entry.tokens.access === this.unrenewed) return entry;
    await this.renewOnce(entry).catch(() => {
      this.unrenewed = entry.tokens.access;
    });
    return this.current();
  }

  /** Requests that run together share one attempt. */
  private renewOnce(entry: Entry): Promise<void> {
    this.renewal ??= this.renew(entry).finally(() => {
      this.renewal = undefined;
    });
    return this.renewal;
  }

  private async renew(entry: Entry, moreScope?: string): Promise<void> {
    await (await import("./renew.ts")).renew(entry, moreScope);
  }
}
