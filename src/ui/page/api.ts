/** The page's requests to reloaderoo. */
import { parseExact, stringifyExact } from "../../jsonrpc/exact.ts";
import type { Event, Input, Operations, Output } from "../messages.ts";

/** Nothing that knows our token is at this address, or it has no session. */
export class Away extends Error {
  constructor(readonly reason: "no token" | "no server" | "no session") {
    super(reason === "no session" ? "The session has ended." : "reloaderoo is not running.");
  }
}

let isProven = false;

const getText = async (path: string) => {
  const response = await fetch(path);
  return response.ok ? response.text() : "";
};

/** Takes the token out of the address bar, where a screenshot would show it. It lasts as long as the tab. */
export async function takeToken(): Promise<void> {
  const given = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", "/");
  const token = given.has("code") ? await getText(`/token?${given.get("code")}`) : given.get("token");
  if (token) sessionStorage.setItem("token", token);
}

async function provenToken(): Promise<string> {
  const token = sessionStorage.getItem("token");
  if (!token) throw new Away("no token");
  if (isProven) return token;
  const challenge = crypto.randomUUID();
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${challenge} ${token}`));
  isProven = (await getText(`/proof?${challenge}`)) === btoa(String.fromCharCode(...new Uint8Array(digest)));
  if (!isProven) throw new Away("no token");
  return token;
}

async function* linesOf({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read = await reader?.read(); read?.value; read = await reader?.read()) {
    const [first = "", ...others] = read.value.split("\n");
    const lines = [rest + first, ...others];
    rest = lines.pop() as string;
    yield* lines;
  }
}

export interface Listener {
  signal?: AbortSignal;
  onEvent?(event: Event): void;
}

export async function ask<Name extends keyof Operations>(
  name: Name,
  input: Input<Name>,
  { signal, onEvent }: Listener = {},
): Promise<Output<Name>> {
  try {
    const headers = { authorization: `Bearer ${await provenToken()}` };
    const response = await fetch(`/operations/${name}`, {
      method: "POST",
      headers,
      body: stringifyExact(input),
      signal,
    });
    if (response.status === 401) throw new Away("no token");
    for await (const line of linesOf(response)) {
      const event = parseExact(line) as Event<Output<Name>>;
      if (event.error) throw event.isAway ? new Away("no session") : new Error(event.error);
      if (event.done !== undefined) return event.done;
      onEvent?.(event);
    }
    throw new Away("no session");
  } catch (error) {
    // That is how `fetch` reports a lost connection.
    if (!(error instanceof TypeError)) throw error;
    isProven = false;
    throw new Away("no server");
  }
}
