import { execFileSync, spawnSync } from "node:child_process";
import { createHash, createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { shellLine } from "../src/base/shell-line.ts";
import { deferred } from "../src/base/time.ts";
import { authServer, guardedServer } from "./fixtures/oauth-servers.mjs";
import { COMMAND, run, start, startProcess, textOf } from "./support/command.ts";
import { listening, rawSession } from "./support/http.ts";
import { freePort, NODE, project, REPOSITORY } from "./support/project.ts";
import { rawClient } from "./support/raw-client.ts";

const POSIX = process.platform !== "win32";
const SECRET = "s3cret-of-the-client";
const CI = ["--grant", "client-credentials", "--client-id", "ci"];
const WITH_SECRET = { RELOADEROO_CLIENT_SECRET: SECRET };
const basic = (id, secret) => `Basic ${btoa(`${id}:${secret}`)}`;
const partsOf = (jwt) => jwt.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));

/** A user with a home folder of their own, whose browser notes its arguments and follows redirects. */
function user() {
  const where = project(null);
  const browser = `fs.writeFileSync("opened", JSON.stringify(process.argv.slice(1))); fetch(process.argv[1])`;
  where.write("browser", `#!/bin/sh\nexec ${shellLine([NODE, "-e", browser])} "$@"\n`, 0o755);
  const home = where.path("home");
  Object.assign(where.env, { HOME: home, USERPROFILE: home, BROWSER: where.path("browser"), RELOADEROO_AUTH_DIR: "" });
  return where;
}

async function setUp(authOptions = {}, serverOptions = {}) {
  const where = user();
  const auth = await authServer(authOptions);
  const server = await guardedServer(auth, serverOptions);
  const url = ["--url", server.url];
  const folder = where.path("home/.reloaderoo/auth");
  const self = {
    where,
    auth,
    server,
    folder,
    command: (words, options = {}) => run([...words, ...url], where, options),
    call: (tool = "read") => self.command(["inspect", "call-tool", tool]),
    unattended: (flags = CI, env = WITH_SECRET) => self.command(["auth", "login", ...flags], { env }),
    /** A login that is waiting for the browser. */
    async begin(flags = [], env = {}) {
      const started = start(["auth", "login", "--no-browser", ...flags, ...url], where, env);
      const stdout = readText(started.child.stdout);
      const ended = started.closed.then(async () => ({
        code: await started.exited,
        stdout: await stdout,
        stderr: started.stderr,
      }));
      await expect.poll(() => started.stderr).toMatch(/^http.*\n/m);
      return { address: new URL(/^http.*/m.exec(started.stderr)[0]), ended, child: started.child };
    },
    async login(flags = [], env = {}) {
      const { address, ended } = await self.begin(flags, env);
      await fetch(address);
      return ended;
    },
    file: () =>
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith(".json")),
      ),
    stored: () => JSON.parse(readFileSync(self.file(), "utf8")),
    /** As if an hour had passed. */
    expire() {
      const stored = self.stored();
      Object.assign(stored.tokens, { issuedAt: Date.now() - 3600_000, expiresAt: Date.now() });
      writeFileSync(self.file(), JSON.stringify(stored));
      auth.accessTokens.clear();
    },
  };
  return self;
}

async function signedIn(authOptions = {}) {
  const self = await setUp(authOptions);
  expect(await self.login()).toMatchObject({ code: 0, stdout: `Signed in to ${self.server.url}\n` });
  return self;
}

async function expectDone(called) {
  const result = await called;
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(textOf(result.json)).toBe("done");
}

function expectFailure({ code, stderr }, text) {
  expect(stderr).toMatch(text);
  expect(code).toBe(1);
}

describe("login", () => {
  test("a 401 names the command, after which inspect and check work until logout", async () => {
    const { server, auth, call, login, command } = await setUp();
    const remedy = `reloaderoo auth login --url ${server.url} --scope read`;
    expectFailure(await call(), remedy);
    await login();
    const { params } = auth.at("/authorize")[0];
    expect(params).toMatchObject({
      client_id: "registered",
      code_challenge_method: "S256",
      resource: server.url,
      scope: "read",
    });
    expect(auth.at("/register")[0].params.redirect_uris).toEqual([params.redirect_uri]);
    await expectDone(call());
    expect((await command(["check", "--json"])).json.ok).toBe(true);
    expect(auth.at("/token")).toHaveLength(1);

    expect(await command(["auth", "logout"])).toMatchObject({ code: 0, stdout: `Signed out of ${server.url}\n` });
    expectFailure(await call(), remedy);
    expect(await command(["auth", "logout"])).toMatchObject({ code: 0, stdout: `Not signed in to ${server.url}\n` });
  });

  test.runIf(POSIX)("the browser gets the address as one argument, and with --no-browser is not started", async () => {
    const { where, auth, login, command } = await setUp();
    auth.metadata = { authorization_endpoint: `${auth.origin}/authorize?x=$(touch+ran);a|b` };
    await login();
    expect(readdirSync(where.dir)).not.toContain("opened");
    const { code, stderr } = await command(["auth", "login"]);
    expect(code).toBe(0);
    expect(JSON.parse(where.read("opened"))).toEqual([/^http.*/m.exec(stderr)[0]]);
    expect(readdirSync(where.dir).sort()).toEqual(["browser", "home", "opened"]);
  });

  test("a missing browser leaves the printed address, until --timeout", async () => {
    const { command } = await setUp();
    const result = await command(["auth", "login", "--timeout", "50"], { env: { BROWSER: "no-such-browser" } });
    expectFailure(result, /\/authorize\?.*The browser did not come back within 50ms/s);
  });

  test("Ctrl-C ends the wait, and the earlier sign-in stays", async () => {
    const { begin, call } = await signedIn();
    const { child, ended } = await begin();
    child.kill("SIGINT");
    expect((await ended).code).not.toBe(0);
    await expectDone(call());
  });

  test("the callback is at --callback-port on loopback, and takes only its own state", async () => {
    const { auth, begin, command } = await setUp();
    const port = String(await freePort());
    const { address, ended } = await begin(["--callback-port", port]);
    const callback = address.searchParams.get("redirect_uri");
    expect(callback).toBe(`http://127.0.0.1:${port}/callback`);
    if (process.platform === "linux")
      expect(readFileSync("/proc/net/tcp", "utf8")).toContain(
        `0100007F:${Number(port).toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A`,
      );
    for (const query of ["code=other&state=other", "code=other", "error=access_denied"])
      expect((await fetch(`${callback}?${query}`)).status).toBe(400);
    expectFailure(await command(["auth", "login", "--callback-port", port]), /EADDRINUSE.*another --callback-port/s);
    await fetch(address);
    expect((await ended).code).toBe(0);
    expect(auth.at("/token")).toHaveLength(1);
  });

  test.each([
    ["another issuer", { iss: "https://other.invalid" }, /Issuer mismatch/],
    [
      "a refusal",
      { code: "", error: "access_denied", error_description: "\x1b[2JNot you" },
      /\naccess_denied: Not you/,
    ],
  ])("an answer with %s ends it, and no code is redeemed", async (_, redirect, message) => {
    const { auth, login, command } = await setUp({ redirect });
    expectFailure(await login(), message);
    expect(auth.at("/token")).toEqual([]);
    expect((await command(["auth", "status"])).code).toBe(1);
  });

  test.each([
    ["a resource that is another server", {}, { resource: "https://other.invalid/mcp" }, "describes another server"],
    [
      "an address that is no web page",
      { authorization_endpoint: "file:///bin/sh" },
      {},
      "neither https nor on this machine",
    ],
    [
      "a token endpoint without TLS",
      { token_endpoint: "http://other.invalid/token" },
      {},
      "neither https nor on this machine",
    ],
    ["a missing member", { token_endpoint: undefined }, {}, "token_endpoint: Invalid input"],
    ["no way to register", { registration_endpoint: undefined }, {}, "give its --client-id"],
  ])("metadata with %s is refused before the browser", async (_, ofAuth, ofServer, message) => {
    const { command } = await setUp({ metadata: ofAuth }, { metadata: ofServer });
    const result = await command(["auth", "login", "--no-browser"]);
    expectFailure(result, message);
    expect(result.stderr).not.toContain("open this address");
  });

  test("follows the server's redirect to its challenge", async () => {
    const { where, server } = await setUp();
    const url = ["--url", `${server.url}/`];
    await run(["auth", "login", ...CI, ...url], where, { env: WITH_SECRET });
    await expectDone(run(["inspect", "call-tool", "read", ...url], where));
  });

  test("says so if the server has no sign-in, or is not running", async () => {
    const { where, server } = await setUp();
    const login = (url) => run(["auth", "login", "--url", url], where);
    expectFailure(await login(`${server.origin}/open`), "It asks for no token");
    expectFailure(await login(`http://127.0.0.1:${await freePort()}/mcp`), "connection refused");
  });

  test.each([
    [["--grant", "client-credentials"], "needs --client-id"],
    [CI, "needs RELOADEROO_CLIENT_SECRET"],
    [["--client-secret-file", "secret"], "needs --client-id"],
    [["--client-id", "ci", "--client-secret-file", "-"], "holds no secret"],
    [["--private-key-file", "key"], "needs --client-id"],
    [["--grant", "jwt-bearer", "--client-id", "ci"], "--assertion-file go together"],
    [["--idp-client-id", "me"], "--idp-client-id go together"],
    [["--client-metadata-url", "http://app.invalid/client.json"], "must be an https URL"],
  ])("%j is refused before any request", async (flags, message) => {
    const { server, unattended } = await setUp();
    expectFailure(await unattended(flags, {}), message);
    expect(server.seen).toEqual([]);
  });
});

describe("clients", () => {
  test("--client-id replaces registration, and a later login and a refresh use that client", async () => {
    const { where, auth, login, call, expire } = await setUp();
    where.write("secret", `${SECRET}\r\n`);
    await login(["--client-id", "mine", "--client-secret-file", "secret"]);
    await login();
    expire();
    await expectDone(call());
    expect(auth.at("/register")).toEqual([]);
    expect(auth.at("/token").map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(basic("mine", SECRET)));
  });

  test.each([
    [true, "https://app.invalid/client.json"],
    [false, "registered"],
  ])("--client-metadata-url, where support is %s, gives the id %s", async (supported, id) => {
    const { auth, login } = await setUp({ metadata: { client_id_metadata_document_supported: supported } });
    await login(["--client-metadata-url", "https://app.invalid/client.json"]);
    expect(auth.at("/token")[0].params.client_id).toBe(id);
  });

  test("a secret goes only to --issuer, and later only to the issuer that it was used with", async () => {
    const { auth, server, unattended, login, call } = await setUp();
    const other = await authServer();
    expectFailure(await unattended([...CI, "--issuer", other.origin]), `not ${other.origin}`);
    expect(auth.at("/token")).toEqual([]);
    expect((await unattended([...CI, "--issuer", `${auth.origin}/`])).code).toBe(0);

    server.auth = other;
    expectFailure(await call(), "HTTP 401");
    for (const flags of [CI, []]) expectFailure(await unattended(flags), "No credentials were sent");
    await login(["--issuer", other.origin], WITH_SECRET);
    await expectDone(call());
    expect(other.at("/token").map(({ headers, params }) => [headers.authorization, params.client_id])).toEqual([
      [undefined, "registered"],
    ]);
  });
});

describe("without a browser", () => {
  test("client credentials from stdin get a token, a new one when it expires, and one with more scope", async () => {
    const { auth, server, command, call, expire } = await setUp();
    await command(["auth", "login", ...CI, "--client-secret-file", "-"], { input: `${SECRET}\n` });
    expire();
    await expectDone(call("write"));
    expect(auth.at("/token").map(({ headers, params }) => [headers.authorization, params])).toEqual(
      ["read", "read", "read write"].map((scope) => [
        basic("ci", SECRET),
        { grant_type: "client_credentials", resource: server.url, scope },
      ]),
    );
  });

  test.each([
    ["RS256", "sha256", "rsa", { modulusLength: 2048 }],
    ["ES384", "sha384", "ec", { namedCurve: "P-384" }],
    ["EdDSA", null, "ed25519", {}],
  ])("--private-key-file signs with %s, also for a renewal in another folder", async (alg, hash, type, options) => {
    const { where, auth, server, unattended, expire } = await setUp();
    const { privateKey, publicKey } = generateKeyPairSync(type, options);
    where.write("key.pem", privateKey.export({ type: "pkcs8", format: "pem" }));
    await unattended([...CI, "--private-key-file", "key.pem"], {});
    expire();
    await expectDone(run(["inspect", "call-tool", "read", "--url", server.url], { ...where, dir: dirname(where.dir) }));
    const jwt = auth.at("/token")[1].params.client_assertion;
    expect(partsOf(jwt)).toMatchObject([{ alg }, { iss: "ci", sub: "ci", aud: auth.origin }]);
    const [signed, signature] = jwt.split(/\.(?=[^.]*$)/);
    expect(
      verify(
        hash,
        Buffer.from(signed),
        { key: publicKey, dsaEncoding: "ieee-p1363" },
        Buffer.from(signature, "base64url"),
      ),
    ).toBe(true);
  });

  test("a file that holds no key is named", async () => {
    const { where, unattended } = await setUp();
    where.write("key.pem", SECRET);
    expectFailure(await unattended([...CI, "--private-key-file", "key.pem"], {}), "key.pem must hold a private key");
  });

  const BEARER = ["--grant", "jwt-bearer", "--client-id", "job", "--assertion-file", "jwt"];

  test("--assertion-file is read again for each token", async () => {
    const { where, auth, unattended, call, expire } = await setUp();
    where.write("jwt", "first\n");
    await unattended(BEARER, {});
    where.write("jwt", "second");
    expire();
    await expectDone(call());
    expect(auth.at("/token").map(({ params }) => params.assertion)).toEqual(["first", "second"]);
  });

  test("--idp-token-url trades the ID token first", async () => {
    const { where, auth, server, unattended, call } = await setUp();
    const idp = await authServer({
      onToken: () => [200, { access_token: "traded", issued_token_type: "urn:ietf:params:oauth:token-type:id-jag" }],
    });
    where.write("jwt", "id-token");
    await unattended([...BEARER, "--idp-token-url", `${idp.origin}/token`, "--idp-client-id", "me"], {
      RELOADEROO_IDP_CLIENT_SECRET: SECRET,
    });
    await expectDone(call());
    expect(idp.seen[0].params).toMatchObject({
      subject_token: "id-token",
      client_id: "me",
      client_secret: SECRET,
      audience: auth.origin,
      resource: server.url,
    });
    expect(auth.at("/token")[0].params.assertion).toBe("traded");
  });
});

describe("scopes", () => {
  test("a 403 names the login for the missing scope, which keeps the others", async () => {
    const { auth, server, login, call } = await setUp({ metadata: { scopes_supported: ["offline_access"] } });
    await login(["--scope", "a", "--scope", "b c"]);
    expectFailure(await call("write"), `reloaderoo auth login --url ${server.url} --scope write`);
    await login(["--scope", "write"]);
    await expectDone(call("write"));
    expect(auth.at("/authorize").map(({ params }) => params.scope)).toEqual([
      "a b c offline_access",
      "a b c offline_access write",
    ]);
  });

  test.runIf(POSIX)("a server's scope is quoted in the command", async () => {
    const { call } = await setUp({}, { scope: "a; $(b)" });
    expect((await call()).error).toMatch(/ --scope 'a; \$\(b\)'$/);
  });
});

describe("refresh", () => {
  test("an expired token is renewed before it is sent, and a revoked one after its 401", async () => {
    const { auth, server, call, expire, stored } = await signedIn();
    const { access } = stored().tokens;
    expire();
    await expectDone(call());
    expect(JSON.stringify(server.seen)).not.toContain(access);
    auth.accessTokens.clear();
    await expectDone(call());
    expect(auth.refreshes().map(({ params }) => params.resource)).toEqual([server.url, server.url]);
  });

  test("a refresh token that is not replaced is kept", async () => {
    const { auth, call, expire, stored } = await signedIn();
    const { refresh } = stored().tokens;
    auth.tokens = { refresh_token: undefined };
    expire();
    await expectDone(call());
    expect(stored().tokens.refresh).toBe(refresh);
  });

  test("processes that run at once use the refresh token once, however long that takes", async () => {
    const { auth, server, where, file } = await signedIn();
    const answer = deferred();
    auth.onToken = () => answer.promise;
    auth.accessTokens.clear();
    const calls = [1, 2, 3, 4].map((n) =>
      run(["inspect", "call-tool", "read", "--url", server.url, "--header", `X-Process: ${n}`], where),
    );
    await expect.poll(() => new Set(server.seen.flatMap(({ headers }) => headers["x-process"] ?? [])).size).toBe(4);
    await expect.poll(() => auth.refreshes().length).toBe(1);
    // Longer than the lock of a dead process lasts.
    const touched = () => statSync(`${file()}.lock`).mtimeMs;
    const since = touched();
    await expect.poll(touched).toBeGreaterThan(since + 3500);
    answer.resolve();
    await Promise.all(calls.map(expectDone));
    expect(auth.refreshes()).toHaveLength(1);
  });

  test("a process that is killed while it renews holds up no other", async () => {
    const { auth, server, where, call, expire } = await signedIn();
    auth.onToken = () => new Promise(() => {});
    expire();
    const { child, exited } = start(["inspect", "list-tools", "--url", server.url], where);
    await expect.poll(() => auth.refreshes().length).toBe(1);
    child.kill("SIGKILL");
    await exited;
    auth.onToken = undefined;
    await expectDone(call());
  });

  test("a failed renewal gives the reason and the command, and loses nothing", async () => {
    const { auth, server, call, expire } = await signedIn();
    expire();
    auth.onToken = () => [503, { error: "temporarily_unavailable" }];
    const failed = await call();
    expectFailure(failed, /Cannot renew.*temporarily_unavailable/);
    expect(failed.error).toContain(`reloaderoo auth login --url ${server.url}`);
    auth.onToken = undefined;
    await expectDone(call());
  });

  test("a token that is due but still good is used if it cannot be renewed", async () => {
    const { auth, call, expire } = await signedIn();
    const [[token, granted]] = auth.accessTokens;
    expire();
    auth.accessTokens.set(token, granted);
    auth.onToken = () => [503];
    await expectDone(call());
    expect(auth.refreshes()).toHaveLength(1);
  });

  test("a server that refuses every token gets a request twice, and no more", async () => {
    const { auth, server, command } = await signedIn();
    Object.assign(server, { refusesAll: true }).seen.length = 0;
    expectFailure(await command(["inspect", "list-tools", "--era", "handshake"]), "reloaderoo auth login");
    expect([server.seen.length, auth.refreshes().length]).toEqual([2, 1]);
  });

  test("a running process sees a later login, renewal and logout", async () => {
    const { where, server, login, command, call, expire } = await setUp();
    const client = await rawClient(start(["inspect", "mcp", "--url", server.url], where)).initialize();
    const read = () => client.text("call_tool", { name: "read" });
    expect(await read()).toContain("reloaderoo auth login");
    await login();
    expect(await read()).toContain("done");
    expire();
    await expectDone(call());
    expect(await read()).toContain("done");
    await command(["auth", "logout"]);
    expect(await read()).toContain("reloaderoo auth login");
  });
});

describe("the proxy", () => {
  test("sends and renews the token, and follows a logout and a login", async () => {
    const { where, auth, server, login, command, expire } = await signedIn();
    const client = await rawClient(start(["--url", server.url], where)).initialize();
    expect(await client.text("echo")).toBe("You sent [hidden]");
    await client.call("ask");
    expect((await client.next(({ method }) => method === "elicitation/create")).params.message).toBe(
      "Is [hidden] yours?",
    );
    expect(client.notifications("resources/updated")[0].params.uri).toBe("token:[hidden]");
    expire();
    expect(await Promise.all([1, 2, 3].map(() => client.text("read")))).toEqual(["done", "done", "done"]);
    expect(auth.refreshes()).toHaveLength(1);
    await command(["auth", "logout"]);
    expect(JSON.stringify(await client.call("read"))).toContain(`reloaderoo auth login --url ${server.url}`);
    await login();
    expect(await client.text("read")).toBe("done");
  });

  test("that starts before the login names the command, and then serves", async () => {
    const { where, server, login } = await setUp();
    const client = await rawClient(start(["--url", server.url], where)).initialize();
    expect(JSON.stringify(await client.call("read"))).toContain(`reloaderoo auth login --url ${server.url}`);
    await login();
    expect(await client.text("read")).toBe("done");
  });

  test("keeps the token from a client of --listen", async () => {
    const { where, auth, server } = await signedIn();
    const session = await rawSession((await listening(where, ["--listen", "0", "--url", server.url])).url);
    const answers = [await session.call("echo"), await session.call("fail"), await session.call("write")];
    expect(answers.map(({ status }) => status)).toEqual([200, 500, 403]);
    const sent = JSON.stringify(answers.map(({ headers, body }) => [headers, body]));
    expect(auth.secrets.filter((secret) => sent.includes(secret))).toEqual([]);
  });
});

describe("tokens", () => {
  test("go only to their own URL, whatever its query, and yield to a given header", async () => {
    const { where, auth, server, command } = await signedIn();
    const other = await guardedServer(auth);
    const callAt = (url) => run(["inspect", "call-tool", "read", "--url", url], where);
    await expectDone(callAt(`${server.url}?team=blue`));
    server.seen.length = 0;
    for (const url of [other.url, `${server.origin}/other/mcp`]) expectFailure(await callAt(url), `login --url ${url}`);
    expectFailure(
      await command(["inspect", "ping", "--header", "Authorization: Bearer mine"]),
      "Check the Authorization header",
    );
    expect(new Set([...server.seen, ...other.seen].map(({ headers }) => headers.authorization))).toEqual(
      new Set([undefined, "Bearer mine"]),
    );
  });

  test("are never printed, even if a server repeats them", async () => {
    const { auth, server, login, unattended, call, command, expire } = await setUp();
    const results = [await login()];
    expire();
    results.push(await call("echo"), await call("fail"), await call("write"));
    expect(textOf(results[1].json)).toBe("You sent [hidden]");
    results.push(await command(["auth", "status"]), await command(["auth", "status", "--json"]));
    auth.grants.clear();
    server.refusesAll = true;
    results.push(await call());
    expect(results.at(-1).error).toContain("invalid_grant: [hidden] is unknown");
    auth.onToken = ({ headers, params }) => [500, `${headers.authorization} ${JSON.stringify(params)} ${SECRET}`];
    results.push(await login(["--client-id", "mine"], WITH_SECRET));
    auth.onToken = () => [200, SECRET];
    results.push(await unattended());
    expectFailure(results.at(-1), "The answer is not JSON");

    const printed = results.map(({ stdout, stderr }) => stdout + stderr).join("\n");
    const verifiers = auth.at("/token").flatMap(({ params }) => params.code_verifier ?? []);
    const secrets = [...auth.secrets, ...verifiers, SECRET, btoa(`mine:${SECRET}`)];
    expect(secrets.filter((secret) => printed.includes(secret))).toEqual([]);
  });

  test("are bound to a key if the server asks for that, with a new proof for each request", async () => {
    const { auth, server, login, call, expire, stored } = await setUp(
      { tokens: { token_type: "DPoP" } },
      { metadata: { dpop_bound_access_tokens_required: true } },
    );
    await login();
    expire();
    server.seen.length = 0;
    await expectDone(call());
    const { access } = stored().tokens;
    const proofs = [...auth.at("/token"), ...server.seen].map(({ headers }) => partsOf(headers.dpop));
    const jwk = createPublicKey(stored().dpopKey).export({ format: "jwk" });
    for (const [header] of proofs) expect(header).toEqual({ alg: "ES256", typ: "dpop+jwt", jwk });
    expect(new Set(proofs.map(([, { jti }]) => jti)).size).toBe(proofs.length);
    expect(proofs[2][1]).toMatchObject({
      htm: "POST",
      htu: server.url,
      ath: createHash("sha256").update(access).digest("base64url"),
    });
    expect(server.seen[0].headers.authorization).toBe(`DPoP ${access}`);
  });
});

describe("status", () => {
  test("shows one server or all, and fails when no token can be used", async () => {
    const { where, auth, server, login, command, file, expire } = await setUp({ tokens: { refresh_token: undefined } });
    expect(await run(["auth", "status"], where)).toMatchObject({ code: 1, stdout: "Not signed in to any server\n" });
    expect(await command(["auth", "status"])).toMatchObject({
      code: 1,
      stdout: `Not signed in. Run: reloaderoo auth login --url ${server.url}\n`,
    });
    await login();
    const { code, json } = await command(["auth", "status", "--json"]);
    const shown = {
      url: server.url,
      usable: true,
      issuer: auth.origin,
      clientId: "registered",
      scope: "read",
      renews: false,
    };
    expect([code, json]).toEqual([0, [{ ...shown, file: file(), expiresAt: expect.any(String) }]]);
    expect((Date.parse(json[0].expiresAt) - Date.now()) / 3600_000).toBeCloseTo(1, 1);
    expire();
    expect(await command(["auth", "status"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Sign in again"),
    });

    const other = await guardedServer(auth);
    await run(["auth", "login", ...CI, "--url", other.url], where, { env: WITH_SECRET });
    const all = await run(["auth", "status"], where);
    expect([all.code, all.stdout.match(/^http.*/gm).sort()]).toEqual([0, [server.url, other.url].sort()]);
  });
});

describe("the file", () => {
  test.runIf(POSIX)("is private, and is refused once it is not", async () => {
    const { folder, file, call } = await signedIn();
    expect([folder, file()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    chmodSync(file(), 0o644);
    expectFailure(await call(), "chmod 600");
  });

  test("lies in RELOADEROO_AUTH_DIR, and a login says so if it cannot", async () => {
    const { where, unattended, call } = await setUp();
    where.env.RELOADEROO_AUTH_DIR = where.path("browser/below");
    expectFailure(await unattended(), /Cannot write.*Set RELOADEROO_AUTH_DIR/s);
    where.env.RELOADEROO_AUTH_DIR = where.path("elsewhere");
    await unattended();
    await expectDone(call());
    expect(readdirSync(where.dir).sort()).toEqual(["browser", "elsewhere"]);
  });

  test.each([
    ["newer", (text) => text.replace('"version": 1', '"version": 2'), "written by a newer reloaderoo (format 2)"],
    ["cut short", (text) => text.slice(0, text.indexOf('"issuedAt"')), "is damaged: it is not a sign-in in JSON"],
    ["empty", () => "", "is damaged"],
    [
      "wrong in a key",
      (text) => text.replace(/"access": (".*")/, '"access": [$1]'),
      "tokens.access is missing or wrong",
    ],
    ["another server's", (text) => text.replace("/mcp", "/other"), "url is missing or wrong"],
  ])("that is %s gets an error, stays as it is, and affects no other server", async (_, change, message) => {
    const { where, auth, unattended, command, call, file } = await setUp();
    await unattended();
    const path = file();
    const changed = change(readFileSync(path, "utf8"));
    writeFileSync(path, changed);
    for (const result of await Promise.all([
      call(),
      unattended(),
      command(["auth", "status"]),
      command(["auth", "logout"]),
    ])) {
      expectFailure(result, message);
      expect(result.stderr).not.toContain("access-");
    }
    expect(readFileSync(path, "utf8")).toBe(changed);
    expectFailure(await run(["inspect", "ping", "--url", (await guardedServer(auth)).url], where), "HTTP 401");
  });
});

const succeeds = (program, ...args) => spawnSync(program, args).status === 0;

test.runIf(POSIX && succeeds("openssl", "version"))("over HTTPS, once the certificate is trusted", async () => {
  const { dir, path, read } = project(null);
  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", request.split(" "), { cwd: dir, stdio: "ignore" });
  const tls = { key: read("key"), cert: read("cert") };
  const { where, auth, command, call, expire } = await setUp({ tls }, { tls });
  expectFailure(await command(["auth", "login"]), /self.signed certificate/);
  where.env.NODE_EXTRA_CA_CERTS = path("cert");
  expect((await command(["auth", "login"])).code).toBe(0);
  expire();
  await expectDone(call());
  expect(auth.refreshes()).toHaveLength(1);
});

const ISOLATED = ["unshare", "--net", "--map-root-user", join(REPOSITORY, "scripts/with-loopback.sh")];

test.runIf(succeeds(...ISOLATED, "true"))("signs in to the SDK's own OAuth example", async () => {
  const where = user();
  const line = (...words) => shellLine([...COMMAND, ...words, "--url", "http://localhost:3000/mcp"]);
  const greet = line("inspect", "call-tool", "greet", "name=Ada");
  const variables = [
    `HOME=${where.env.HOME}`,
    `BROWSER=${where.env.BROWSER}`,
    `LINE=! ${greet} && ${line("auth", "login")} >&2 && ${greet}`,
  ];
  const started = startProcess(
    [...ISOLATED, "env", "-i", ...variables, NODE, join(REPOSITORY, "test/fixtures/sdk-oauth-example.mjs")],
    where,
  );
  const stdout = await readText(started.child.stdout);
  expect(await started.exited, started.stderr).toBe(0);
  expect(started.stderr).toContain("reloaderoo auth login --url http://localhost:3000/mcp");
  expect(textOf(JSON.parse(stdout))).toBe("Hello, Ada!");
});
