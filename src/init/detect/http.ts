/** Turns a detected program into one that serves HTTP at a known URL. */

import { Failure } from "../../base/failure.ts";
import { PORT_MARK } from "../../config/plan.ts";
import { type Detected, HTTP_WORD, HTTP_WORDS } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { findPath, findPort, PORT_FLAG, PORT_VARIABLE, type Port, type Setting } from "./http-address.ts";
import { findFlag, findText, findVariable, readSource, type Source } from "./server-source.ts";
import { inCall, SERVES_HTTP, speaksOnlyHttp } from "./transports.ts";

/** As an argument, a switch, a subcommand, a file or a variable, and not as a part of the project's name. */
const naming = (word: string) => new RegExp(`([ =/_']|--|serve-)${word}(\\.\\w+|')?([ )]|$)`, "i");
const STREAMABLE = inCall(
  /(streamable|httpStream|createMcpHandler|WithHttpTransport|\bhttp_app|STATELESS|\.run\w*\(<args>["']http)/i,
);
/** A Go program that is a client too takes its role from the word after its flags. */
const ROLE = /\bflag\.Arg\(0\)[\s\S]*?(?:\bcase |== )"(server?)"/;
const TRANSPORT_VARIABLE = /^(\w+_)?TRANSPORT(_MODE|_TYPE)?$/;

/** What makes a program that has both transports choose HTTP. */
function findSwitch(core: Source[], all: Source[]): Setting | undefined {
  const wordIn = (sources: Source[]) =>
    HTTP_WORDS.find((word) => sources.some(({ text }) => new RegExp(`["']${word}["']`).test(text)));
  const wordNear = (source: Source) => wordIn([source]) ?? wordIn(core) ?? "http";
  const flag = findFlag(all, /^transport$/);
  if (flag) return { args: ["--transport", wordNear(flag)] };
  const toggle = HTTP_WORDS.map((word) => findFlag(all, new RegExp(`^${word}$`))).find(Boolean);
  if (toggle) return { args: [`--${toggle.value}`] };
  const variable = findVariable(all, TRANSPORT_VARIABLE);
  if (variable) return { env: { [variable.value]: wordNear(variable) } };
  const reader = findText(core, /\b(argv|ARGV|os\.Args)\b/);
  const word = reader && wordIn([reader]);
  return word ? { args: [word] } : undefined;
}

/** The project's own script may name stdio, or a port. */
function withoutChoices({ run, env = {} }: Detected) {
  const isPortFlag = (word = "") => word.startsWith("--") && PORT_FLAG.test(word.slice(2));
  const rewritten = (word: string, at: number) => {
    const [name] = word.split("=");
    if (/^(--|--transport=)?stdio$/.test(word) || (word === "--transport" && run[at + 1] === "stdio")) return [];
    if (name !== word && isPortFlag(name)) return `${name}=${PORT_MARK}`;
    return isPortFlag(run[at - 1]) ? PORT_MARK : word;
  };
  return {
    run: run.flatMap(rewritten),
    env: Object.fromEntries(
      Object.entries(env)
        .filter(([, value]) => value !== "stdio")
        .map(([name, value]) => [name, PORT_VARIABLE.test(name) ? PORT_MARK : value]),
    ),
  };
}

/** A package that only starts a server of its dependency tells of HTTP in its README alone. */
function documentedPort(folder: Folder): Port | undefined {
  const text = folder.text("README.md");
  const isShown = /--port[ =](\d+)\s*$.*\/\/(localhost|127\.0\.0\.1):\1\/mcp\b/ms.test(text);
  return isShown ? { args: ["--port", PORT_MARK], basis: "--port in README.md" } : undefined;
}

export function overHttp(folder: Folder, detected: Detected): Detected {
  const { core, all } = readSource(folder, detected);
  const { run, env } = withoutChoices(detected);
  const command = [...run, ...Object.entries(env).flat()].join(" ");
  const isInSource = [command, ...core.map(({ text }) => text)].some((text) => SERVES_HTTP.test(text));
  const inCommand = command.includes(PORT_MARK) ? { basis: "in the command" } : undefined;
  const port: Port | undefined = isInSource ? (inCommand ?? findPort(core, all)) : documentedPort(folder);
  if (!port) {
    throw new Failure(`The source in ${folder.dir} sets up no HTTP transport that reloaderoo knows.`, {
      remedy:
        "Leave out --transport http; --listen serves a stdio server to HTTP clients. " +
        "If it does speak HTTP, name its command and url under [run] in reloaderoo.toml.",
    });
  }

  const added = (port.args ?? []).join(" ");
  const isChosen = !isInSource || naming(HTTP_WORD).test(`${command} ${added}`) || speaksOnlyHttp(folder, detected);
  const choice = isChosen ? {} : findSwitch(core, all);
  const choiceWords = [command, ...(choice?.args ?? []), ...Object.values(choice?.env ?? {})].join(" ");
  const isSse =
    naming("sse").test(choiceWords) || (isInSource && !STREAMABLE.test(command) && !findText(all, STREAMABLE));
  const path = findPath(core, all, isSse);
  const role = findText(core, ROLE);
  const args = [...(choice?.args ?? []), ...(port.args ?? []), ...(role ? [role.value] : [])];
  const doubt = choice ? "" : "; assumed to choose HTTP by itself";
  return {
    ...detected,
    run: [...run, ...(run[0] === "cargo" && args.length > 0 ? ["--"] : []), ...args],
    env: { ...env, ...choice?.env, ...port.env },
    http: {
      // A server that binds this name may get either IPv4 or IPv6.
      url: `http://localhost:${port.fixed ?? PORT_MARK}${path.value}`,
      basis: `port: ${port.basis}; path: ${path.basis}${doubt}`,
    },
  };
}
