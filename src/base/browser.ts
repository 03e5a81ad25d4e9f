import { spawn } from "node:child_process";

const OPENERS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ["open"],
  // Not `start`, whose shell would read the & and % of a URL.
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/** Opens an http or https URL, as one argument and with no shell. The caller prints it too, since this may fail. */
export function openBrowser(url: URL, env: NodeJS.ProcessEnv): void {
  const [program, ...args] = env.BROWSER ? [env.BROWSER] : (OPENERS[process.platform] ?? ["xdg-open"]);
  spawn(program, [...args, url.href], { env, stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
