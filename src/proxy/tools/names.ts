import type { Catalog } from "../../catalog/catalog.ts";

/** Goes before the name of one of our tools when the server has a tool of that name. */
export const CLASH_PREFIX = "reloaderoo_";

export const shownName = (ownName: string, prefix: string, { tools }: Catalog): string =>
  prefix + (tools.some(({ name }) => name === ownName) ? CLASH_PREFIX : "") + ownName;

export const withoutPrefix = (name: string, prefix: string): string =>
  name.startsWith(prefix) ? name.slice(prefix.length) : name;
