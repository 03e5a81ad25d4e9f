/** What to call a peer that names no version. */
export const UNVERSIONED = "2.0.0 or older";

/** A command that lists or ends a session works across all versions, with nothing to warn of. */
export const isListOrStop = ([first, second]: string[]): boolean =>
  first === "session" && (second === "list" || second === "stop");

export const versionMismatch = (session: string, terminal: string): string =>
  `The session runs another version of reloaderoo (${session}) than this command (${terminal}). ` +
  "To get one version, end it with `reloaderoo session stop <name>`, or reconnect the client that owns it.";
