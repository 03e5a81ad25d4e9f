import { attempt } from "../../base/attempt.ts";
import { asArray } from "../../base/record.ts";
import { namedStrings, table } from "../files.ts";
import type { Folder } from "./folder.ts";

/** The fixed arguments with which the package's entry in the MCP registry has clients start it. */
export function publishedArguments(folder: Folder, name: string | undefined): string[] {
  if (folder.transport === "http") return [];
  // The file may be broken, or unrelated to the registry.
  const packages = attempt(() => folder.data(folder.nearest(["server.json"]) ?? "server.json").packages);
  const published = asArray(packages).find(
    (each) => table(each).identifier === name && table(each, "transport").type === "stdio",
  );
  return asArray(table(published).packageArguments).flatMap((argument) => {
    const { name, value } = namedStrings(argument);
    if (value === undefined) return name === "--stdio" ? [name] : [];
    return value.includes("{") ? [] : [...(name ? [name] : []), value];
  });
}
