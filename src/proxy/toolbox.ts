import type { JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { listing, type OwnTool, type ToolDescription } from "../mcp/own-tool.ts";
import type { ProxySettings } from "./settings.ts";
import type { Survey } from "./survey.ts";

const CLASH_PREFIX = "reloaderoo_";

/** An own tool that turns into a call of one of the server's. */
export interface Passage<Input = unknown> extends ToolDescription<Input> {
  /** The server's name for the tool to call. */
  target(input: Input): string;
}

export type ProxyTool = OwnTool | Passage;

/** The tools as the client sees them: the server's, then ours under names that do not clash. */
export class Toolbox {
  /** The server's tools when the client first listed them. */
  firstListed: JsonObject[] | undefined;

  constructor(
    private readonly settings: ProxySettings,
    private readonly survey: Survey,
    private readonly restart: OwnTool,
    private readonly others: ProxyTool[],
  ) {}

  /** Whether `name` could be one of ours, which depends on what the server has. */
  mayOwn(name: unknown): name is string {
    return this.offered().some((tool) => name === tool.name || name === CLASH_PREFIX + tool.name);
  }

  find(name: unknown): ProxyTool | undefined {
    return this.mayOwn(name) ? this.offered().find((tool) => this.shownName(tool.name) === name) : undefined;
  }

  shownName(ownName: string): string {
    return this.survey.catalog.tools.some(({ name }) => name === ownName) ? CLASH_PREFIX + ownName : ownName;
  }

  /** How to mend things, in terms of the tools that the client has. */
  get restartHint(): string {
    const name = this.shownName(this.restart.name);
    return this.settings.devTools === "none" ? "reconnect" : `call ${name}`;
  }

  /** Adds our tools to the first page of the server's. */
  extendFirstPage(response: JsonText): JsonText {
    this.firstListed ??= this.survey.catalog.tools;
    const ours = this.offered().map((tool) => stringifyExact({ ...listing(tool), name: this.shownName(tool.name) }));
    const theirs = response.source("result", "tools");
    if (ours.length === 0 || !theirs?.startsWith("[")) return response;
    const inner = theirs.slice(1, -1);
    return response.with(["result", "tools"], `[${[...(inner.trim() ? [inner] : []), ...ours].join(",")}]`);
  }

  private offered(): ProxyTool[] {
    const { restart, others } = this;
    const { devTools } = this.settings;
    return devTools === "all" ? [restart, ...others] : devTools === "restart" ? [restart] : [];
  }
}
