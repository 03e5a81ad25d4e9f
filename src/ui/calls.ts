/** Between a recorded call and what the page shows of it. */
import { Failure } from "../base/failure.ts";
import { asArray, asObject, isObject } from "../base/record.ts";
import { HIDDEN, type Mask } from "../base/secrets.ts";
import { shellLine } from "../base/shell-line.ts";
import type { CallEntry } from "../journal/entry.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { ownParams } from "../sessions/replay.ts";

/** A command that makes a masked call again. What a command line cannot hold is left to the journal. */
export function commandFor(entry: CallEntry, session: string): string {
  const { number, method, name = "", arguments: args, request } = entry;
  const params = stringifyExact(ownParams(entry));
  // No quoting of JSON holds in both cmd.exe and PowerShell.
  if (request || params.includes(HIDDEN) || process.platform === "win32" || !/^\w/.test(method))
    return shellLine(["reloaderoo", "session", "replay", session, String(number)]);
  const given = (flag: string) => (Object.keys(asObject(args)).length > 0 ? [flag, stringifyExact(args)] : []);
  const named = new Map([
    ["tools/call", ["call-tool", name, ...given("--params")]],
    ["prompts/get", ["get-prompt", name, ...given("--args")]],
    ["resources/read", ["read-resource", name]],
  ]);
  // A name that looks like a flag must stay a name.
  const words = (/^\w\P{C}*$/u.test(name) && named.get(method)) || ["request", method, "--params", params];
  return shellLine(["reloaderoo", "inspect", ...words, "--session", session]);
}

/** `edited`, with each value that still reads as the page was shown it taken from `original`. */
export function withSecrets(edited: unknown, original: unknown, mask: Mask): unknown {
  if (Array.isArray(edited)) return edited.map((item, index) => withSecrets(item, asArray(original)[index], mask));
  if (isObject(edited)) {
    const shown = new Map(Object.entries(asObject(original)).map((pair) => [mask.hide(pair[0]), pair]));
    return Object.fromEntries(
      Object.entries(edited).map((pair) => withSecrets(pair, shown.get(pair[0]), mask) as [string, unknown]),
    );
  }
  if (typeof edited !== "string" || !edited.includes(HIDDEN)) return edited;
  if (edited === mask.hideIn(original)) return original;
  if (String(original).includes(HIDDEN)) return edited;
  throw new Failure(`${HIDDEN} stands for a secret, in a value that has been edited or moved.`, {
    remedy: "Leave that value as it was, or type all of it.",
  });
}
