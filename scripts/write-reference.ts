// Writes the reference page for commands and flags from their definitions, and the table of clients from its own.
import { readFileSync, writeFileSync } from "node:fs";
import { allCommands, type CommandAt } from "../src/cli/command-tree.ts";
import { root } from "../src/cli/root.ts";
import { CLIENTS, handshakeTimeoutMs } from "../src/config/clients.ts";
import { flagName, type Option } from "../src/config/option.ts";

export const referencePath = new URL("../docs/commands.md", import.meta.url);
export const clientsPath = new URL("../docs/clients.md", import.meta.url);

const cell = (text: string) => text.replaceAll("|", "\\|").replace(/<(\w+)>/g, "&lt;$1&gt;");
const code = (text: string) => `\`${text.replaceAll("|", "\\|")}\``;

function row([key, option]: [string, Option]): string {
  const { short, hint, description, repeatable, variable, range } = option;
  const flag = `${short ? `-${short}, ` : ""}--${option.default === true ? "[no-]" : ""}${flagName(key)}${hint ? ` <${hint}>` : ""}`;
  const notes = [
    description,
    repeatable && "Repeatable",
    range && `Must be ${range}`,
    variable && `Variable: ${code(variable)}`,
  ];
  const fallback = repeatable || !option.default ? "" : option.default === true ? "on" : code(String(option.default));
  return `| ${code(flag)} | ${fallback} | ${cell(notes.filter(Boolean).join(". "))} |`;
}

const table = (rows: string[]) =>
  rows.length > 0 ? ["| Flag | Default | Meaning |", "| --- | --- | --- |", ...rows].join("\n") : "";
const rowsOf = ({ command }: CommandAt) =>
  Object.entries(command.options ?? {}).flatMap(([key, option]) => [
    row([key, option]),
    ...(option.without ? [`| ${code(`--no-${flagName(key)}`)} |  | ${cell(option.without)} |`] : []),
  ]);

/** Flags that are spelled out under an earlier heading are not repeated. */
const SHARED: Record<string, string> = {
  dev: "proxy",
  inspect: "inspect server-info",
  ui: "inspect server-info",
  test: "inspect server-info",
  check: "inspect server-info",
};

function section(each: CommandAt, all: CommandAt[]): string {
  const { path, command } = each;
  const name = path.join(" ");
  const model = all.find((other) => other !== each && other.path.join(" ") === SHARED[path[0] as string]);
  const inherits = model && Object.keys(model.command.options ?? {}).every((key) => command.options?.[key]);
  const words = (command.positionals ?? []).map(({ name, optional, variadic }) =>
    optional ? `[${name}${variadic ? "…" : ""}]` : `<${name}>`,
  );
  const usage = ["reloaderoo", name, ...words, command.options && "[flags]", command.serverCommand && "[-- command…]"];
  const modelName = model?.path.join(" ");
  const link = `[${modelName}](#${modelName?.replace(" ", "-")})`;
  const shared = model ? rowsOf(each).filter((line) => rowsOf(model).includes(line)) : [];
  const sharedFlags = shared.map((line) => code(String(line.match(/--[^\s`]+/))));
  return [
    `${"#".repeat(path.length + 1)} ${name}`,
    `${command.meta.description}.`,
    command.run && `\`${usage.filter(Boolean).join(" ")}\``,
    inherits && `It takes the flags of ${link}.`,
    !inherits && shared.length > 0 && `It takes these flags of ${link}: ${sharedFlags.join(", ")}.`,
    table(rowsOf(each).filter((line) => !shared.includes(line))),
    command.run && ["```sh", ...command.examples, "```"].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export async function generateReference(): Promise<string> {
  const [, ...commands] = await allCommands(root);
  return `# Commands and flags

<!-- Written by \`npm run generate\` from the definitions in src/cli and src/config. -->

\`reloaderoo [flags] [--] command…\` means \`proxy\`. Every word after the first \`--\` belongs to the server, which runs
with no shell. A flag wins over its variable, and a variable over [the config file](config.md). A switch's variable is
on for \`true\`, \`1\`, \`yes\` and \`on\`, and off for \`false\`, \`0\`, \`no\` and \`off\`, in any case. Any other word counts
as off, with a warning. \`-V\` prints the version, and \`-h\` or \`help <command>\` the help.

${commands.map((each) => section(each, commands)).join("\n\n")}
`;
}

const pairs = (settings: object = {}) => Object.entries(settings).map(([key, value]) => code(`${key}: ${value}`));

const clientTable = (head: string[], rows: unknown[][]) =>
  [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("");

/** The page on clients, with the table that follows each marker written afresh. */
export function generateClientsPage(): string {
  const withCommand = Object.entries(CLIENTS).map(([name, client]) => {
    const settings = [...pairs(client.settings), ...(client.needsPath ? [code("env.PATH")] : [])].join(", ");
    return [client.title, code(name), code(client.file), code(client.key), handshakeTimeoutMs(client), settings];
  });
  const withUrl = Object.values(CLIENTS).flatMap(({ title, remote }) => {
    if (!remote) return [];
    const token = pairs(remote.token?.headers ?? remote.token).join("");
    return [[title, code(remote.urlKey ?? "url"), pairs(remote.settings).join(", "), token]];
  });
  const tables = [
    clientTable(["Client", "`--client`", "File", "Key", "`--handshake-timeout`", "The entry also sets"], withCommand),
    clientTable(["Client", "The URL's key", "The entry also sets", "The token"], withUrl),
  ];
  const afterMarker = /(?<=src\/config\/clients\.ts\. -->\s+)(\|.*\r?\n)+/g;
  return readFileSync(clientsPath, "utf8").replace(afterMarker, () => tables.shift() ?? "");
}

if (process.argv.includes("--write")) {
  writeFileSync(referencePath, await generateReference());
  writeFileSync(clientsPath, generateClientsPage());
}
