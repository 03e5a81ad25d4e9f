/** Requests to the token endpoint. */
import {
  type AuthorizationServerMetadata,
  type DpopSession,
  type FetchLike,
  fetchToken,
  type OAuthClientProvider,
  requestJwtAuthorizationGrant,
} from "@modelcontextprotocol/client";
import { readTextFile } from "../../config/read-text.ts";
import { clientAssertion, dpopProof } from "./jwt.ts";
import type { Entry } from "./store.ts";

/** A sign-in before it has tokens. */
export type Applicant = Omit<Entry, "tokens">;

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
/** Longer lives are cut to this, since some servers send a number that is no date. */
const MAX_LIFE_SECONDS = 2 ** 31;

function dpopFor(key: string): Pick<DpopSession, "buildProof" | "observeNonce"> {
  let nonce: string | undefined;
  return {
    buildProof: async ({ htm, htu }) => dpopProof(key, htm, new URL(htu), nonce),
    observeNonce({ headers }) {
      nonce = headers.get("dpop-nonce") ?? nonce;
    },
  };
}

/** Trades any grant for tokens. */
export async function requestTokens(
  { settings: { privateKeyFile }, authServer, client, resource, dpopKey, scope }: Applicant,
  grant: URLSearchParams,
  fetchFn: FetchLike,
): Promise<Entry["tokens"]> {
  // All that fetchToken reads of a provider.
  const provider: Partial<OAuthClientProvider> = {
    clientMetadata: { redirect_uris: [] },
    clientInformation: () => ({ ...client, issuer: authServer.issuer }),
    prepareTokenRequest: () => grant,
    dpop: () => (dpopKey ? (dpopFor(dpopKey) as DpopSession) : undefined),
    ...(privateKeyFile && {
      addClientAuthentication(_, params) {
        params.set("client_id", client.client_id);
        params.set("client_assertion", clientAssertion(privateKeyFile, client.client_id, authServer.issuer));
        params.set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
      },
    }),
  };
  const metadata = authServer as AuthorizationServerMetadata;
  const issuedAt = Date.now();
  const tokens = await fetchToken(provider as OAuthClientProvider, authServer.issuer, { metadata, resource, fetchFn });
  const life = Math.min(tokens.expires_in ?? 0, MAX_LIFE_SECONDS);
  return {
    type: tokens.token_type.toLowerCase() === "dpop" ? "DPoP" : "Bearer",
    access: tokens.access_token,
    refresh: tokens.refresh_token,
    scope: tokens.scope ?? scope,
    issuedAt,
    expiresAt: life > 0 ? issuedAt + life * 1000 : undefined,
  };
}

/** The file is read each time, since platforms replace a workload's token before it expires. */
async function assertionFor({ settings, authServer, resource, url, scope }: Applicant, fetchFn: FetchLike) {
  const { assertionFile, idpTokenUrl, idpClientId } = settings;
  const jwt = readTextFile(assertionFile as string).trim();
  if (!idpTokenUrl) return jwt;
  const target = { audience: authServer.issuer, resource: resource ?? url, scope };
  const user = {
    tokenEndpoint: idpTokenUrl,
    idToken: jwt,
    clientId: idpClientId as string,
    clientSecret: process.env.RELOADEROO_IDP_CLIENT_SECRET,
  };
  return (await requestJwtAuthorizationGrant({ ...target, ...user, fetchFn })).jwtAuthGrant;
}

/** Tokens by one of the grants that need no person. */
export async function requestUnattended(applicant: Applicant, fetchFn: FetchLike): Promise<Entry["tokens"]> {
  const grant = new URLSearchParams(
    applicant.settings.grant === "jwt-bearer"
      ? { grant_type: JWT_BEARER, assertion: await assertionFor(applicant, fetchFn) }
      : { grant_type: "client_credentials" },
  );
  if (applicant.scope) grant.set("scope", applicant.scope);
  return requestTokens(applicant, grant, fetchFn);
}
