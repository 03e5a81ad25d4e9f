import { MissingInput } from "../config/client-variables.ts";
import { ask, onTerminal } from "../init/confirm.ts";
import type { Host } from "./command.ts";

/**
 * What `load` gives, once the user has typed each of VS Code's inputs that it lacks. An answer goes into the
 * environment, where the process of a new session, which has no terminal, finds it too.
 */
export async function withInputs<Loaded>(load: () => Loaded, host: Pick<Host, "env"> | Host): Promise<Loaded> {
  // Not by recursion: Rollup then takes writes through `host` to have no effect, and drops them.
  for (;;) {
    try {
      return load();
    } catch (error) {
      if (!(error instanceof MissingInput && "stdin" in host && onTerminal(host))) throw error;
      const answer = await ask(error.input, host);
      if (answer === undefined) throw error;
      host.env[error.input.variable] = answer;
    }
  }
}
