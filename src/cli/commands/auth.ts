import { resolve } from "node:path";
import * as v from "valibot";
import { Failure } from "../../base/failure.ts";
import type { Host } from "../../base/host.ts";
import { plainText } from "../../base/text.ts";
import { unlessAborted } from "../../base/time.ts";
import { choice, integer, list, milliseconds, text, toggle } from "../../config/option.ts";
import { loginCommand } from "../../transport/auth/challenge.ts";
import { type Status, statusOf } from "../../transport/auth/status.ts";
import { allEntries, GRANTS, readEntry, updateEntry } from "../../transport/auth/store.ts";
import { publicUrl, readEndpoint } from "../../transport/http/endpoint.ts";
import { command } from "../command.ts";

const url = text({ hint: "url", description: "The server's URL" });

function endpointOf(given: string | undefined) {
  if (!given) throw new Failure("Name the server with --url <url>");
  return readEndpoint(given, []);
}

async function readSecret(file: string | undefined, host: Host): Promise<string | undefined> {
  if (!file) return host.env.RELOADEROO_CLIENT_SECRET || undefined;
  const secret = (await host.readInput(file)).trim();
  if (!secret) throw new Failure("--client-secret-file holds no secret");
  return secret;
}

const login = command({
  meta: { description: "Sign in to a server with OAuth, and store the token" },
  options: {
    url,
    scope: list({ hint: "scope", description: "Ask for this scope instead of the server's choice" }),
    browser: toggle({ default: true, description: "Open the address in a browser, besides printing it" }),
    callbackPort: integer({
      hint: "port",
      min: 0,
      max: 65_535,
      default: 0,
      description: "The port of http://127.0.0.1:<port>/callback. The default is a free one",
    }),
    timeout: milliseconds({ short: "t", min: 1, default: 300_000, description: "How long to wait for the browser" }),
    clientId: text({ hint: "id", description: "Use this registered client instead of registering one" }),
    clientSecretFile: text({
      hint: "file",
      description: "Read the client's secret from this file, or - for stdin, instead of RELOADEROO_CLIENT_SECRET",
    }),
    privateKeyFile: text({
      hint: "file",
      description: "Authenticate the client with this PEM key instead of a secret",
    }),
    clientMetadataUrl: text({
      hint: "url",
      description: "Use this client ID metadata document, if the authorization server takes them",
      schema: v.pipe(v.string(), v.regex(/^https:\/\/[^/]+\/./, "must be an https URL with a path")),
    }),
    issuer: text({ hint: "url", description: "Refuse any other authorization server than this" }),
    grant: choice({
      choices: GRANTS,
      default: undefined,
      description: "How to get the token. The default is the first, which alone needs a browser",
    }),
    assertionFile: text({ hint: "file", description: "The JWT for --grant jwt-bearer" }),
    idpTokenUrl: text({
      hint: "url",
      description: "First trade that JWT, an ID token, at this token endpoint of an identity provider",
    }),
    idpClientId: text({ hint: "id", description: "The client's id at --idp-token-url" }),
  },
  examples: [
    "reloaderoo auth login --url https://example.com/mcp",
    "reloaderoo auth login --url https://example.com/mcp --no-browser --scope files:write",
    "reloaderoo auth login --url https://example.com/mcp --grant client-credentials --client-id ci --client-secret-file secret.txt",
  ],
  async run({ options, given, host }) {
    const { url, scope, browser, timeout, clientSecretFile, issuer, ...settings } = given;
    const endpoint = endpointOf(url);
    if (clientSecretFile && !settings.clientId) throw new Failure("--client-secret-file needs --client-id");
    // They are read again at each renewal, from any folder.
    for (const key of ["privateKeyFile", "assertionFile"] as const)
      if (settings[key]) settings[key] = resolve(host.cwd, settings[key]);
    const [{ login }, { openBrowser }] = await Promise.all([
      import("../../transport/auth/login.ts"),
      import("../../base/browser.ts"),
    ]);
    const signedIn = login(endpoint, {
      settings,
      clientSecret: await readSecret(clientSecretFile, host),
      scopes: options.scope,
      issuer,
      timeoutMs: options.timeout,
      visit(address) {
        host.stderr.write(`To sign in, open this address in a browser on this machine:\n${address.href}\n`);
        if (options.browser) openBrowser(address, host.env);
      },
    });
    await unlessAborted(signedIn, host.signal);
    host.stdout.write(`Signed in to ${publicUrl(endpoint.url)}\n`);
    return 0;
  },
});

function statusText({ url, usable, issuer, clientId, scope, expiresAt, renews, file }: Status): string {
  const end = renews ? ", renewed when needed" : usable ? "" : `. Sign in again: ${loginCommand(url)}`;
  const rows = {
    Issuer: issuer,
    Client: clientId,
    Scope: scope ?? "none",
    Expires: `${expiresAt ?? "not stated"}${end}`,
    File: file,
  };
  return plainText(
    [url, ...Object.entries(rows).map(([name, value]) => `  ${name.padEnd(8)} ${value}`), ""].join("\n"),
  );
}

const status = command({
  meta: { description: "Show the stored sign-ins, and exit with 1 if none can be used" },
  options: { url: { ...url, description: "Only this server's" }, json: toggle({ description: "Print JSON" }) },
  examples: ["reloaderoo auth status", "reloaderoo auth status --url https://example.com/mcp --json"],
  run({ options, host }) {
    const server = options.url && publicUrl(endpointOf(options.url).url);
    const statuses = (server ? [readEntry(server) ?? []].flat() : allEntries()).map(statusOf);
    const none = server ? `Not signed in. Run: ${loginCommand(server)}\n` : "Not signed in to any server\n";
    host.stdout.write(
      options.json ? `${JSON.stringify(statuses, null, 2)}\n` : statuses.map(statusText).join("\n") || none,
    );
    return statuses.some(({ usable }) => usable) ? 0 : 1;
  },
});

const logout = command({
  meta: { description: "Delete a server's stored tokens" },
  options: { url },
  examples: ["reloaderoo auth logout --url https://example.com/mcp"],
  async run({ options, host }) {
    const server = publicUrl(endpointOf(options.url).url);
    const wasSignedIn = readEntry(server);
    if (wasSignedIn) await updateEntry(server, () => undefined);
    host.stdout.write(`${wasSignedIn ? "Signed out of" : "Not signed in to"} ${server}\n`);
    return 0;
  },
});

export const auth = command({
  meta: { description: "Sign in to servers that ask for OAuth" },
  examples: ["reloaderoo auth login --url https://example.com/mcp", "reloaderoo auth status"],
  subCommands: { login: async () => login, status: async () => status, logout: async () => logout },
});
