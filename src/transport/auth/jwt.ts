/** Signed JWTs. The SDK's need `jose`, which would add 110 kB to the package, and Web Crypto, which Node 18 hides. */
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomUUID,
  sign,
} from "node:crypto";
import { attempt } from "../../base/attempt.ts";
import { Failure } from "../../base/failure.ts";
import { readTextFile } from "../../config/read-text.ts";

const ASSERTION_LIFE_SECONDS = 300;

/** By a key's curve, or else its type. */
const ALGORITHMS: Record<string, [alg: string, hash: string | null]> = {
  RSA: ["RS256", "sha256"],
  "P-256": ["ES256", "sha256"],
  "P-384": ["ES384", "sha384"],
  "P-521": ["ES512", "sha512"],
  Ed25519: ["EdDSA", null],
};

const publicJwk = (key: KeyObject) => createPublicKey(key).export({ format: "jwk" });
const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");
const nowInSeconds = () => Math.floor(Date.now() / 1000);

function signJwt(key: KeyObject, header: object, claims: object): string {
  const { crv, kty = "" } = publicJwk(key);
  const algorithm = ALGORITHMS[crv ?? kty];
  if (!algorithm) throw new Error(`No algorithm for ${crv ?? kty} keys`);
  const [alg, hash] = algorithm;
  const signed = `${encode({ alg, ...header })}.${encode({ ...claims, iat: nowInSeconds(), jti: randomUUID() })}`;
  return `${signed}.${sign(hash, Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
}

/** Proves to `issuer` that we are this client (RFC 7523). */
export function clientAssertion(keyFile: string, clientId: string, issuer: string): string {
  const pem = readTextFile(keyFile);
  const claims = { iss: clientId, sub: clientId, aud: issuer, exp: nowInSeconds() + ASSERTION_LIFE_SECONDS };
  const jwt = attempt(() => signJwt(createPrivateKey(pem), { typ: "JWT" }, claims));
  if (jwt) return jwt;
  const kinds = Object.keys(ALGORITHMS).join(", ");
  throw new Failure(`${keyFile} must hold a private key in PEM form with no passphrase, one of ${kinds}.`);
}

export const newDpopKey = (): string =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString();

/** Proves, for one request, that we hold the key to which a token is bound (RFC 9449). */
export function dpopProof(pem: string, method: string, url: URL, nonce: string | undefined, token?: string): string {
  const key = createPrivateKey(pem);
  const ath = token && createHash("sha256").update(token).digest("base64url");
  const claims = { htm: method, htu: url.origin + url.pathname, nonce, ath };
  return signJwt(key, { typ: "dpop+jwt", jwk: publicJwk(key) }, claims);
}
