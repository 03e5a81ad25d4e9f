import { parse } from "dotenv";
import { readTextFile } from "./read-text.ts";

/** The variables of these files. A later file wins. */
export const readEnvFiles = (paths: string[]): Record<string, string> =>
  Object.assign({}, ...paths.map((path) => parse(readTextFile(path))));
