/** Finds who issues a server's tokens. */
import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  type OAuthProtectedResourceMetadata,
} from "@modelcontextprotocol/client";
import type { ResponseHead } from "../../jsonrpc/post.ts";
import { type Endpoint, publicUrl } from "../http/endpoint.ts";
import { isLoopback } from "../listen/guard.ts";
import { type Challenge, readChallenge } from "./challenge.ts";
import { step, withClient } from "./oauth-fetch.ts";

export interface Discovery {
  challenge: Challenge | undefined;
  resource: OAuthProtectedResourceMetadata | undefined;
  metadata: AuthorizationServerMetadata;
}

/** It asks for a list, since some servers let anyone shake hands. */
async function challengeOf({ url, secrets }: Endpoint): Promise<Challenge | undefined> {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const body = Buffer.from(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }));
  const head = await withClient(
    { url, headers: [], secrets },
    (http) =>
      new Promise<ResponseHead>((onHead, reject) =>
        http.request({ method: "POST", headers, body, onHead }).catch(reject),
      ),
  );
  const isRefused = head.status === 401 || head.status === 403;
  return isRefused ? readChallenge(head.headers["www-authenticate"]?.toString()) : undefined;
}

/** Where revision 2025-03-26 puts the endpoints of a server that has no metadata. */
const defaultMetadata = ({ origin }: URL): AuthorizationServerMetadata => ({
  issuer: origin,
  authorization_endpoint: `${origin}/authorize`,
  token_endpoint: `${origin}/token`,
  registration_endpoint: `${origin}/register`,
  response_types_supported: ["code"],
});

/** Codes and secrets go to these, and the browser opens one. */
function requireSecure(address: string): void {
  const { protocol, hostname } = new URL(address);
  const isLocal = isLoopback(hostname) || hostname.endsWith(".localhost");
  if (protocol !== "https:" && !(protocol === "http:" && isLocal))
    throw new Error(`${address} is neither https nor on this machine.`);
}

export async function discover(endpoint: Endpoint): Promise<Discovery> {
  const { url, secrets } = endpoint;
  const challenge = await challengeOf(endpoint);
  return step(secrets, { message: `Cannot find out how to sign in to ${publicUrl(url)}.` }, async (fetchFn) => {
    const resourceMetadataUrl = challenge?.resourceMetadata;
    const resource = await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetchFn).catch(
      (error) => {
        // Older servers have none. One that names its own must serve it.
        if (resourceMetadataUrl || error.issues) throw error;
        return undefined;
      },
    );
    // Otherwise a server could have us fetch, and hand to it, a token for another.
    if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource.resource }))
      throw new Error(`Its metadata describes another server: ${resource.resource}`);
    const issuer = resource?.authorization_servers?.[0];
    const published = await discoverAuthorizationServerMetadata(issuer ?? `${url.origin}/`, { fetchFn });
    if (!published && issuer) throw new Error(`Its authorization server, ${issuer}, publishes no metadata.`);
    if (!published && !challenge) throw new Error("It asks for no token, and publishes no OAuth metadata.");
    const metadata = published ?? defaultMetadata(url);
    requireSecure(metadata.authorization_endpoint);
    requireSecure(metadata.token_endpoint);
    return { challenge, resource, metadata };
  });
}
