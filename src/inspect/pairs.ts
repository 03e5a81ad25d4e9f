import { Failure } from "../base/failure.ts";

/** `key=value`, or `key:=json`. */
export interface Pair {
  key: string;
  value: string;
  isJson: boolean;
}

export function readPair(word: string): Pair {
  if (/^\s*[{[]/.test(word)) throw new Failure("Expected key=value. A JSON object goes after --params.");
  const [, key, colon, value] = /^([^=]+?)(:?)=(.*)$/s.exec(word) ?? [];
  if (key === undefined || value === undefined) {
    throw new Failure(`Expected key=value, not '${word}'. The server's command goes after --.`);
  }
  return { key, value, isJson: colon === ":" };
}

/** Prompts and completions take only strings. */
export const stringArguments = (pairs: Pair[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ key, value }) => [key, value]));
