import { existsSync, rmSync } from "node:fs";
import { messageOf } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import { scratchPath } from "../base/private-folder.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { type StdioOptions, startServer } from "../transport/stdio.ts";
import { FIELD_SEPARATOR, hookVariables } from "./inject.ts";
import { type Runtime, runtimeOf } from "./runtime.ts";
import { Spare, settingsOf } from "./spare.ts";

/** The calls that waited for a reload go first. */
const SETTLE_MS = 50;
const HOOK_VARIABLE = { node: "NODE_OPTIONS", python: "PYTHONPATH" } as const;

/** The hook of a cold server writes this. Without it nothing shows that a spare would stop before the project's code. */
const seenFile = () => scratchPath("seen");

interface Launch {
  command: Command;
  runtime: Runtime;
}

/** Starts servers from a spare where it can, and keeps the next spare ready. */
export class WarmPool {
  private last: Launch | undefined;
  private next: { spare: Promise<Spare | undefined>; command: Command; settings: string } | undefined;
  /** Imports that a spare has refused to evaluate. */
  private readonly refused: string[] = [];
  private readonly discarding = new Set<Promise<unknown>>();
  private readonly said = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly stdio: StdioOptions,
    private readonly log: (level: LogLevel, message: string) => void,
  ) {}

  async launch(command: Command): Promise<Child> {
    clearTimeout(this.timer);
    const runtime = runtimeOf(command);
    this.last = runtime && hookVariables(command)[HOOK_VARIABLE[runtime.kind]] ? { command, runtime } : undefined;
    const warm = await this.takeSpare();
    if (warm) return warm;
    if (!this.last) return startServer(command, this.stdio);
    rmSync(seenFile(), { force: true });
    return startServer(this.withHook(this.last, "cold", []), this.stdio);
  }

  /** Call it when a start is over, whether or not the server came up. `skip` names packages not to evaluate early. */
  prepareNext(cameUp: boolean, skip: string[] = []): void {
    const { last } = this;
    if (this.closed) return;
    if (last && existsSync(seenFile())) this.timer = setTimeout(() => this.startSpare(last, skip), SETTLE_MS).unref();
    else if (cameUp) this.sayOnce("No warm spare can be made for this command, so reloads are cold.");
  }

  /** Call it when a build is over, and a `launch` may follow. */
  expectLaunch(): void {
    void this.next?.spare.then((spare) => spare?.checkCode());
  }

  /** Resolves when no spare is running. */
  async stopSpare(): Promise<void> {
    clearTimeout(this.timer);
    this.discardNext();
    await Promise.all(this.discarding);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.stopSpare();
  }

  private withHook({ command, runtime }: Launch, role: "cold" | "spare", skip: string[]): Command {
    const name = HOOK_VARIABLE[runtime.kind];
    const { env } = command;
    // The hook puts the variable back as it was. The sign tells an empty one from none.
    const original = env[name] === undefined ? "" : `=${env[name]}`;
    const fields = [role, seenFile(), original, runtime.kind === "node" ? runtime.entry : "", ...skip];
    const RELOADEROO_WARM = fields.join(FIELD_SEPARATOR);
    return { ...command, env: { ...env, [name]: hookVariables(command)[name], RELOADEROO_WARM } };
  }

  private async startSpare(launch: Launch, skip: string[]): Promise<void> {
    const { command, runtime } = launch;
    const settings = settingsOf(command, runtime);
    const spare = startServer(this.withHook(launch, "spare", [...skip, ...this.refused]), this.stdio, true).then(
      (child) => new Spare(child),
      (error) => void this.sayOnce(`No spare could be started, so reloads are cold: ${messageOf(error)}`),
    );
    const next = { spare, command, settings };
    this.next = next;
    const [outcome, specifier = "", reason] = (await (await spare)?.loaded) ?? [];
    if (this.next !== next) return;
    if (outcome === "ready") this.log("info", "A warm spare is ready");
    else this.discardNext();
    if (outcome !== "refused" || this.refused.includes(specifier)) return;
    this.refused.push(specifier);
    this.sayOnce(`The warm spare stops before the import of ${specifier}: ${reason}.`);
    await this.startSpare(launch, skip);
  }

  private async takeSpare(): Promise<Child | undefined> {
    const { next, last } = this;
    const spare = await next?.spare;
    if (!next || !spare) return undefined;
    const reason =
      !last || JSON.stringify(last.command) !== JSON.stringify(next.command)
        ? "the command or its environment changed"
        : settingsOf(last.command, last.runtime) !== next.settings
          ? "a lockfile, a manifest or an env file changed"
          : await spare.go();
    this.log("info", reason ? `Starting cold: ${reason}` : "Starting from the warm spare");
    if (reason) this.discardNext();
    this.next = undefined;
    return reason ? undefined : spare.child;
  }

  /** A spare holds nothing that a server needs, so nothing waits for its end but our own. */
  private discardNext(): void {
    const ended = this.next?.spare.then((spare) => spare?.discard());
    this.next = undefined;
    if (!ended) return;
    this.discarding.add(ended);
    void ended.then(() => this.discarding.delete(ended));
  }

  private sayOnce(message: string): void {
    if (!this.said.has(message)) this.log("info", message);
    this.said.add(message);
  }
}
