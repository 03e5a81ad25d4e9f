/** The version to show for a peer that sends none. */
export const UNVERSIONED = "2.0.0 or older";

/** These commands work across all versions, so they need no warning. */
export const isListOrStop = ([first, second]: string[]): boolean =>
  first === "session" && (second === "list" || second === "stop");

export const versionMismatch = (session: string, terminal: string): string =>
  `The session runs another version of reloaderoo (${session}) than this command (${terminal}). ` +
  "To get one version, end it with `reloaderoo session stop <name>`, or reconnect the client that owns it.";
