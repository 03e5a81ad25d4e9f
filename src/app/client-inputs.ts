import type { Host } from "../base/host.ts";
import { isTerminal, prompt, promptForSecret } from "../base/terminal.ts";
import { MissingInput } from "../config/client-variables.ts";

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
      if (!(error instanceof MissingInput && "stdin" in host && isTerminal(host.stdin))) throw error;
      const message = `${error.input.question}: `;
      const answer = await (error.input.secret
        ? promptForSecret(message, host)
        : prompt(message, { type: "text", default: "" }, host));
      if (typeof answer !== "string") throw error;
      host.env[error.input.variable] = answer;
    }
  }
}
