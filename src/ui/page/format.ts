export const clock = (at: number | string): string => new Date(at).toTimeString().slice(0, 8);

export const size = (bytes: number): string =>
  bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const causeOf = ({ cause }: { cause: string }): string => cause.replace(/^Reloading: /, "");

/** A server's address becomes a link only if it leads to the web. */
export const isWebUrl = (url: unknown): url is string => typeof url === "string" && /^https?:\/\//i.test(url);

export const matches = (text: string, filter: string): boolean =>
  filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));

export const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
