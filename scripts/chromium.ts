// Headless Chromium, for the page's tests, its benchmark and the README's picture.
import { type Browser, chromium } from "playwright-core";
import which from "which";

/** The program in CHROMIUM, or else the one on the path. */
export const chromiumPath = (): string | undefined =>
  process.env.CHROMIUM ?? which.sync("chromium", { nothrow: true }) ?? undefined;

export function launchChromium(): Promise<Browser> {
  const executablePath = chromiumPath();
  if (!executablePath) throw new Error("Install Chromium, or name its program in CHROMIUM.");
  // No name resolves, so neither the browser nor an app reaches another machine.
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}
