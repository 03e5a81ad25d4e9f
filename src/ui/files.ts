/** The page's files, and what a browser may do with each. scripts/build-page.ts makes those that are imported. */
import apps from "../../.cache/page/apps.js.txt" with { type: "text" };
import script from "../../.cache/page/main.js.txt" with { type: "text" };
import style from "../../.cache/page/style.css.txt" with { type: "text" };
import { attempt } from "../base/attempt.ts";
import { asArray, asObject } from "../base/record.ts";

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>reloaderoo</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/style.css">
<script type="module" src="/main.js"></script>
<body></body>
</html>`;

/** The page sends it an app's HTML. A `srcdoc` frame would inherit the page's policy, under which no app runs. */
const FRAME = `<!doctype html>
<script>
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  document.open();
  document.write(data);
  document.close();
});
</script>`;

const PAGE_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; media-src data:; connect-src 'self'; " +
  "frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

const DOMAIN = /^((https?|wss?):\/\/)?(\*\.)?[\w.-]+(:(\d+|\*))?(\/[\w./%-]*)?$/;

/** An app has no origin, and reaches only the domains that its resource declares. */
function framePolicy(declared: unknown): string {
  const domains = (key: string) =>
    asArray(asObject(declared)[key])
      .filter((each) => typeof each === "string" && DOMAIN.test(each))
      .join(" ");
  const resources = `data: blob: ${domains("resourceDomains")}`;
  return [
    "sandbox allow-scripts allow-forms",
    `default-src ${resources}`,
    `script-src 'unsafe-inline' 'unsafe-eval' ${resources}`,
    `style-src 'unsafe-inline' ${resources}`,
    `connect-src data: blob: ${domains("connectDomains")}`,
    `frame-src ${domains("frameDomains") || "'none'"}`,
    `base-uri ${domains("baseUriDomains") || "'none'"}`,
    "object-src 'none'",
    "form-action 'none'",
  ].join("; ");
}

const FILES = new Map<string, [type: string, body: string]>([
  ["/", ["text/html", PAGE]],
  ["/frame", ["text/html", FRAME]],
  ["/main.js", ["text/javascript", script]],
  ["/apps.js", ["text/javascript", apps]],
  ["/style.css", ["text/css", style]],
]);

export function fileAt({ pathname, searchParams }: URL): { type: string; body: string; policy: string } | undefined {
  const [type, body] = FILES.get(pathname) ?? [];
  if (!type || !body) return undefined;
  const declared = attempt(() => JSON.parse(searchParams.get("csp") ?? ""));
  return { type, body, policy: pathname === "/frame" ? framePolicy(declared) : PAGE_POLICY };
}
