import * as v from "valibot";
import { attempt } from "../../base/attempt.ts";
import { type Folder, lenient } from "./folder.ts";

const text = lenient(v.string());
const ServerJson = v.object({
  packages: lenient(
    v.array(
      v.object({
        identifier: text,
        transport: lenient(v.object({ type: text })),
        packageArguments: lenient(v.array(v.object({ name: text, value: text }))),
      }),
    ),
  ),
});

/** The fixed arguments with which the package's entry in the MCP registry has clients start it. */
export function publishedArguments(folder: Folder, name: string | undefined): string[] {
  // The file may be broken, or unrelated to the registry.
  const { packages = [] } =
    attempt(() => folder.json(folder.nearest(["server.json"]) ?? "server.json", ServerJson)) ?? {};
  const published = packages.find(({ identifier, transport }) => identifier === name && transport?.type === "stdio");
  return (published?.packageArguments ?? []).flatMap(({ name, value }) => {
    if (value === undefined) return name === "--stdio" ? [name] : [];
    return value.includes("{") ? [] : [...(name ? [name] : []), value];
  });
}
