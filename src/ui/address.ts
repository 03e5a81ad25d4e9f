/** The page's port and token. They are kept between runs, so that an open tab finds the next run. */
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { attempt } from "../base/attempt.ts";
import { writeToCache } from "../base/cache-folder.ts";
import { asObject } from "../base/record.ts";

const FORMAT = 1;

export interface Address {
  port: number;
  token: string;
}

export const randomToken = (): string => randomBytes(24).toString("base64url");

/** It is only a cache, so a file that cannot be used counts as none. */
export function lastAddress(path: string): Address | undefined {
  const { format, port, token } = asObject(attempt(() => JSON.parse(readFileSync(path, "utf8"))));
  const isUsable = format === FORMAT && typeof port === "number" && /^[\w-]{32}$/.test(String(token));
  return isUsable ? { port, token: String(token) } : undefined;
}

export const keepAddress = (path: string, address: Address): void =>
  attempt(() => writeToCache(path, JSON.stringify({ format: FORMAT, ...address })));
