/** Stored sign-ins. Each server has a file of its own, so that a damaged one or a slow refresh holds up no other. */
import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { attempt } from "../../base/attempt.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { entriesOf, statOf } from "../../base/folders.ts";
import { shortHash } from "../../base/hash.ts";
import { withLock } from "../../base/lock.ts";
import { writePrivateFile } from "../../base/private-folder.ts";
import { asObject } from "../../base/record.ts";
import { shellLine } from "../../base/shell-line.ts";
import { readTextFile } from "../../config/read-text.ts";

const FORMAT = 1;
export const GRANTS = ["authorization-code", "client-credentials", "jwt-bearer"] as const;

const optionalText = v.optional(v.string());
const time = v.pipe(v.number(), v.minValue(0), v.maxValue(8.64e15));

/** What the user chose at login. It serves renewals, and a later login that names no client. */
const settings = v.object({
  grant: v.optional(v.picklist(GRANTS)),
  clientId: optionalText,
  clientMetadataUrl: optionalText,
  callbackPort: v.optional(v.number()),
  privateKeyFile: optionalText,
  assertionFile: optionalText,
  idpTokenUrl: optionalText,
  idpClientId: optionalText,
});

const schema = v.object({
  version: v.literal(FORMAT),
  url: v.string(),
  settings,
  /** Kept from the login, so that the server cannot later direct the credentials elsewhere. */
  authServer: v.object({
    issuer: v.string(),
    token_endpoint: v.string(),
    token_endpoint_auth_methods_supported: v.optional(v.array(v.string())),
  }),
  client: v.object({ client_id: v.string(), client_secret: optionalText, token_endpoint_auth_method: optionalText }),
  resource: optionalText,
  /** As asked for. `tokens.scope` is what was granted. */
  scope: optionalText,
  dpopKey: optionalText,
  tokens: v.object({
    type: v.picklist(["Bearer", "DPoP"]),
    access: v.string(),
    refresh: optionalText,
    scope: optionalText,
    issuedAt: time,
    expiresAt: v.optional(time),
  }),
});

export type Settings = v.InferOutput<typeof settings>;
export type Entry = Omit<v.InferOutput<typeof schema>, "version">;

export const usesBrowser = ({ grant = "authorization-code" }: Settings): boolean => grant === "authorization-code";

export const canRenew = ({ settings, tokens }: Entry): boolean => !usesBrowser(settings) || Boolean(tokens.refresh);

/** Not under an XDG variable: clients start the proxy without those, and it must find what a terminal stored. */
const folder = () => resolve(process.env.RELOADEROO_AUTH_DIR || join(homedir(), ".reloaderoo", "auth"));

/** `url` is a server's, without its query. */
export const entryPath = (url: string): string => join(folder(), `${shortHash(url)}.json`);

/** No error quotes the file, since any part of it may be a token. */
function readFile(path: string): Entry | undefined {
  const stats = statOf(path);
  if (!stats) return undefined;
  const text = readTextFile(path);
  const content = asObject(attempt(() => JSON.parse(text)));
  if (typeof content.version === "number" && content.version > FORMAT) {
    throw new Failure(`${path} was written by a newer reloaderoo (format ${content.version}).`, {
      remedy: "Upgrade reloaderoo, or delete the file and sign in again.",
    });
  }
  const { success, output, issues } = v.safeParse(schema, content);
  if (!success || entryPath(output.url) !== path) {
    const key = issues ? v.getDotPath(issues[0]) : "url";
    const problem = Object.keys(content).length > 0 ? `${key} is missing or wrong` : "it is not a sign-in in JSON";
    throw new Failure(`${path} is damaged: ${problem}.`, { remedy: "Delete the file and sign in again." });
  }
  if (process.platform !== "win32" && stats.mode & 0o077) {
    throw new Failure(`${path} holds tokens, and other users have access to it.`, {
      remedy: `Run: ${shellLine(["chmod", "600", path])}`,
    });
  }
  return output;
}

export function readEntry(url: string): Entry | undefined {
  const entry = readFile(entryPath(url));
  // Two URLs can have one hash.
  return entry?.url === url ? entry : undefined;
}

export const allEntries = (): Entry[] =>
  entriesOf(folder())
    .filter(({ name }) => /^[\da-f]{16}\.json$/.test(name))
    .flatMap(({ name }) => readFile(join(folder(), name)) ?? [])
    .sort((a, b) => a.url.localeCompare(b.url));

/**
 * Replaces a sign-in with what `change` gives, or removes it for undefined. A refresh token may work only once, so
 * `change` runs under a lock, and gets what the last holder left.
 */
export async function updateEntry(
  url: string,
  change: (stored: Entry | undefined) => Promise<Entry | undefined> | Entry | undefined,
): Promise<void> {
  const path = entryPath(url);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    await withLock(`${path}.lock`, async () => {
      const stored = readEntry(url);
      const next = await change(stored);
      if (next === stored) return;
      if (next) writePrivateFile(path, `${JSON.stringify({ version: FORMAT, ...next }, null, 2)}\n`);
      else rmSync(path);
    });
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(`Cannot write ${path}: ${messageOf(error)}`, {
      remedy: "Set RELOADEROO_AUTH_DIR to a folder that you can write to.",
    });
  }
}
