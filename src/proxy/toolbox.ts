import type { JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { listing, type OwnTool, type ToolDescription } from "../mcp/own-tool.ts";
import type { ProxySettings } from "./settings.ts";
import type { Survey } from "./survey.ts";

const CLASH_PREFIX = "reloaderoo_";

/** An own tool that turns into a call of one of the server's. */
export interface Passage<Input = unknown> extends ToolDescription<Input> {
  /** The server's name for the tool to call, or a text to answer with. */
  target(input: Input): { name: string } | { text: string };
}

export type ProxyTool = OwnTool | Passage;

/** The tools as the client sees them: the server's, then ours under names that do not clash. */
export class Toolbox {
  /** The server's tools when the client first listed them. */
  firstListed: JsonObject[] | undefined;

  private readonly names = new Set<string>();
  /** Offered whatever `devTools` says, because the user configured them. */
  private readonly added: OwnTool[] = [];

  constructor(
    private readonly settings: ProxySettings,
    private readonly survey: Survey,
    readonly restart: OwnTool,
    private readonly others: ProxyTool[],
    private readonly trace: (text: string) => void,
  ) {
    this.reserve([restart, ...others]);
  }

  add(tools: OwnTool[]): void {
    this.added.push(...tools);
    this.reserve(tools);
  }

  /** Whether `name` could be one of ours, which depends on what the server has. */
  mayOwn(name: unknown): name is string {
    const { prefix } = this.settings;
    const bare = typeof name === "string" && name.startsWith(prefix) ? name.slice(prefix.length) : "";
    return this.names.has(bare);
  }

  find(name: unknown): ProxyTool | undefined {
    return this.mayOwn(name) ? this.offered().find((tool) => this.shownName(tool.name) === name) : undefined;
  }

  shownName(ownName: string): string {
    const clashes = this.survey.catalog.tools.some(({ name }) => name === ownName);
    return this.settings.prefix + (clashes ? CLASH_PREFIX : "") + ownName;
  }

  /** The name under which the client can call tools that it has not listed, if it can. */
  get passageName(): string | undefined {
    const passage = this.offered().find((tool) => "target" in tool);
    return passage && this.shownName(passage.name);
  }

  serverName(shownName: string): string {
    const { prefix } = this.settings;
    return shownName.startsWith(prefix) ? shownName.slice(prefix.length) : shownName;
  }

  /** A call of the tool that the client knows as `name`, as the server should see it. */
  unprefixed(call: JsonText, name: unknown): JsonText {
    const { prefix } = this.settings;
    if (!prefix || typeof name !== "string" || !name.startsWith(prefix)) return call;
    return call.with(["params", "name"], JSON.stringify(name.slice(prefix.length)));
  }

  /** How to mend things, in terms of the tools that the client has. */
  get restartHint(): string {
    const name = this.shownName(this.restart.name);
    return this.settings.restartHint ?? (this.settings.devTools === "none" ? "reconnect" : `call ${name}`);
  }

  /** A page of the server's tools as the client should see it. Ours go on the first. */
  present(response: JsonText, isFirstPage: boolean): JsonText {
    const { prefix } = this.settings;
    if (isFirstPage) this.firstListed ??= this.survey.catalog.tools;
    const ours = isFirstPage ? this.offered() : [];
    const theirs = response.child("result", "tools");
    if ((ours.length === 0 && !prefix) || theirs?.opener !== "[") return response;
    if (prefix) this.trace(`Tool names prefixed with: ${prefix}`);
    const members = [
      (prefix ? theirs.withPrefixes("name", prefix) : theirs).toString().slice(1, -1).trim(),
      ...ours.map((tool) => stringifyExact({ ...listing(tool), name: this.shownName(tool.name) })),
    ];
    return response.with(["result", "tools"], `[${members.filter(Boolean).join(",")}]`);
  }

  private offered(): ProxyTool[] {
    const { restart, others } = this;
    const { devTools } = this.settings;
    return [...{ all: [restart, ...others], restart: [restart], none: [] }[devTools], ...this.added];
  }

  private reserve(tools: ProxyTool[]): void {
    for (const { name } of tools) this.names.add(name).add(CLASH_PREFIX + name);
  }
}
