import {
  type AuthorizationServerMetadata,
  computeScopeUnion,
  OAuthError,
  prepareAuthorizationCodeRequest,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { Failure } from "../../base/failure.ts";
import { plainText } from "../../base/text.ts";
import { formatDuration, TIMED_OUT, within } from "../../base/time.ts";
import { type Endpoint, publicUrl } from "../http/endpoint.ts";
import { type Callback, listenForCallback } from "./callback.ts";
import { type Discovery, discover } from "./discovery.ts";
import { type Applicant, requestTokens, requestUnattended } from "./grants.ts";
import { newDpopKey } from "./jwt.ts";
import { step } from "./oauth-fetch.ts";
import { type Entry, readEntry, type Settings, updateEntry, usesBrowser } from "./store.ts";

export interface LoginOptions {
  /** Only those that the user gave. */
  settings: Settings;
  /** Belongs to `settings.clientId`. */
  clientSecret: string | undefined;
  scopes: string[];
  /** The only authorization server that may be used. */
  issuer: string | undefined;
  /** Gets the user to this address. */
  visit(address: URL): void;
  timeoutMs: number;
}

const sameIssuer = (a: string, b: string) => a.replace(/\/$/, "") === b.replace(/\/$/, "");

function checkSettings(settings: Settings, secret: string | undefined): void {
  const { grant, clientId, privateKeyFile, assertionFile, idpTokenUrl, idpClientId } = settings;
  const rules: [isBroken: unknown, message: string][] = [
    [!usesBrowser(settings) && !clientId, `--grant ${grant} needs --client-id`],
    [privateKeyFile && !clientId, "--private-key-file needs --client-id"],
    [
      grant === "client-credentials" && !secret && !privateKeyFile,
      `--grant ${grant} needs RELOADEROO_CLIENT_SECRET, --client-secret-file or --private-key-file`,
    ],
    [(grant === "jwt-bearer") !== Boolean(assertionFile), "--grant jwt-bearer and --assertion-file go together"],
    [Boolean(idpTokenUrl) !== Boolean(idpClientId), "--idp-token-url and --idp-client-id go together"],
    [idpTokenUrl && !assertionFile, "--idp-token-url needs --grant jwt-bearer"],
  ];
  const broken = rules.find(([isBroken]) => isBroken);
  if (broken) throw new Failure(broken[1]);
}

/** What was asked for before stays, so that a login for one more scope loses none. */
function chooseScope(
  { challenge, resource, metadata }: Discovery,
  given: string[],
  settings: Settings,
  before?: string,
) {
  const wanted = given.join(" ") || challenge?.scope || resource?.scopes_supported?.join(" ");
  const scope = computeScopeUnion(before, wanted);
  const asksForRefresh = scope && usesBrowser(settings) && metadata.scopes_supported?.includes("offline_access");
  return asksForRefresh ? computeScopeUnion(scope, "offline_access") : scope;
}

type Draft = Omit<Applicant, "client">;

/** Each login registers anew, since a server in development forgets its clients and says so only to the browser. */
async function register(
  { secrets }: Endpoint,
  draft: Draft,
  metadata: AuthorizationServerMetadata,
  callback: Callback,
) {
  const { clientMetadataUrl } = draft.settings;
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported) return { client_id: clientMetadataUrl };
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["none"];
  const clientMetadata = {
    client_name: "reloaderoo",
    application_type: "native",
    redirect_uris: [callback.url],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((each) =>
      methods.includes(each),
    ),
  };
  const failure = {
    message: `Cannot register with the authorization server of ${draft.url}.`,
    remedy: "Register a client there yourself and give its --client-id, or give --client-metadata-url.",
  };
  const { client_id, client_secret, token_endpoint_auth_method } = await step(secrets, failure, (fetchFn) =>
    registerClient(metadata.issuer, { metadata, clientMetadata, scope: draft.scope, fetchFn }),
  );
  return { client_id, client_secret, token_endpoint_auth_method };
}

/** Has the user agree in the browser, and gives the grant that comes of it. */
async function authorize(
  { client, scope, resource }: Applicant,
  metadata: AuthorizationServerMetadata,
  { url: redirectUrl, state, received }: Callback,
  { visit, timeoutMs }: LoginOptions,
): Promise<URLSearchParams> {
  const request = { metadata, clientInformation: client, redirectUrl, scope, state, resource };
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, request);
  visit(authorizationUrl);
  const answer = await within(received, timeoutMs);
  if (answer === TIMED_OUT) throw new Error(`The browser did not come back within ${formatDuration(timeoutMs)}.`);
  // First, because even the error text of another issuer is not to be shown.
  validateAuthorizationResponseIssuer({
    iss: answer.get("iss") ?? undefined,
    expectedIssuer: metadata.issuer,
    issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
  });
  const code = answer.get("code");
  if (!code)
    throw new OAuthError(answer.get("error") ?? "The answer has no code", answer.get("error_description") ?? "");
  return prepareAuthorizationCodeRequest(code, codeVerifier, redirectUrl);
}

async function obtain(
  endpoint: Endpoint,
  draft: Draft,
  metadata: AuthorizationServerMetadata,
  options: LoginOptions,
): Promise<Entry> {
  const { clientId, callbackPort } = draft.settings;
  const known = clientId ? { client_id: clientId, client_secret: options.clientSecret } : undefined;
  const failure = { message: `Cannot sign in to ${draft.url}.` };
  if (known && !usesBrowser(draft.settings)) {
    const applicant = { ...draft, client: known };
    return {
      ...applicant,
      tokens: await step(endpoint.secrets, failure, (fetchFn) => requestUnattended(applicant, fetchFn)),
    };
  }
  const callback = await listenForCallback(callbackPort);
  try {
    const applicant = { ...draft, client: known ?? (await register(endpoint, draft, metadata, callback)) };
    const tokens = await step(endpoint.secrets, failure, async (fetchFn) =>
      requestTokens(applicant, await authorize(applicant, metadata, callback, options), fetchFn),
    );
    return { ...applicant, tokens };
  } finally {
    callback.close();
  }
}

/** Signs in and stores the result. An earlier sign-in stays until this one has succeeded. */
export async function login(endpoint: Endpoint, options: LoginOptions): Promise<void> {
  const url = publicUrl(endpoint.url);
  const stored = readEntry(url);
  // A client and its scopes mean nothing to another issuer.
  const before =
    stored && sameIssuer(stored.authServer.issuer, options.issuer ?? stored.authServer.issuer) ? stored : undefined;
  const { clientId, clientMetadataUrl } = options.settings;
  const settings = { ...(!clientId && !clientMetadataUrl && before?.settings), ...options.settings };
  const sameClient = settings.clientId && settings.clientId === before?.settings.clientId ? before : undefined;
  const clientSecret = clientId ? options.clientSecret : sameClient?.client.client_secret;
  checkSettings(settings, clientSecret);

  const discovery = await discover(endpoint);
  const { challenge, resource, metadata } = discovery;
  const { issuer, token_endpoint, token_endpoint_auth_methods_supported } = metadata;
  const expected = options.issuer ?? sameClient?.authServer.issuer;
  if (expected && !sameIssuer(expected, issuer)) {
    throw new Failure(plainText(`${url} names ${issuer} as its authorization server, not ${expected}.`), {
      remedy: "No credentials were sent. If you trust the new one, give it as --issuer, with a client of its own.",
    });
  }
  const draft: Draft = {
    url,
    settings,
    authServer: { issuer, token_endpoint, token_endpoint_auth_methods_supported },
    resource: resource?.resource,
    scope: chooseScope(
      discovery,
      options.scopes,
      settings,
      before?.authServer.issuer === issuer ? before.scope : undefined,
    ),
    dpopKey: challenge?.needsDpop || resource?.dpop_bound_access_tokens_required ? newDpopKey() : undefined,
  };
  const entry = await obtain(endpoint, draft, metadata, { ...options, clientSecret });
  await updateEntry(url, () => entry);
}
