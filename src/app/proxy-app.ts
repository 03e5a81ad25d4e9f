import { resolve } from "node:path";
import { EventStream } from "../base/events.ts";
import type { Host } from "../base/host.ts";
import { Log, type LogLevel } from "../base/log.ts";
import { terminalOf } from "../base/terminal.ts";
import { MIB } from "../base/text.ts";
import { LogRing } from "../child/log-ring.ts";
import { buildLimitMs, isExternal, type Plan, prefixOf } from "../config/plan.ts";
import { Journal } from "../journal/journal.ts";
import type { OwnTool } from "../mcp/own-tool.ts";
import type { ProcessTable } from "../processes/process-table.ts";
import type { ProxyEvents, ProxySettings } from "../proxy/context.ts";
import { LastStartCache } from "../proxy/last-start.ts";
import { ReloadProxy } from "../proxy/proxy.ts";
import type { Session, SessionProxy } from "../sessions/session.ts";
import { CommandLauncher } from "../supervisor/command-launcher.ts";
import { traceTo } from "./trace.ts";

export interface ProxyAppOptions {
  firstPlan: Plan;
  /** Reads the config and the env files again. */
  makePlan(): Promise<Plan>;
  host: Host;
  restartHint?: string;
}

/** One run of the proxy, put together with its log and its launcher. Each reload begins with a new plan. */
export class ProxyApp implements SessionProxy {
  readonly proxy: ReloadProxy;
  readonly ring: LogRing = new LogRing(() => this.log.mask);
  readonly events = new EventStream<ProxyEvents>();
  readonly journal: Journal;
  private readonly log: Log;
  private readonly launcher: CommandLauncher;
  private readonly lastStart: LastStartCache;
  private current: { plan: Plan; settings: ProxySettings };
  private processes: { table: ProcessTable; tools: OwnTool[] } | undefined;
  private hasLaunched = false;
  private stopTrace: (() => void) | undefined;
  private readonly shownNotes = new Set<string>();

  constructor(private readonly options: ProxyAppOptions) {
    const { firstPlan: plan, host } = options;
    const { ring, events, report } = this;
    this.log = new Log(host.stderr, "info");
    const { echo } = this.log;
    this.current = this.withSettings(plan);
    this.configureLog();
    this.journal = new Journal({ ring, prefix: () => this.current.settings.prefix, mask: () => this.log.mask });
    events.subscribe(this.journal.listeners);
    this.lastStart = new LastStartCache(
      [plan.project.dir, isExternal(plan) ? plan.address : plan.project.run],
      host.env,
    );
    this.launcher = new CommandLauncher({
      nextPlan: () => this.nextPlan(),
      isWatching: plan.isWatching,
      stdio: { ring, echo, fullLogHint: this.fullLogHint(), terminal: terminalOf(host, plan.options.quiet) },
      report,
      reload: (event) => void this.proxy.supervisor.reload(event),
    });
    const settings = () => this.current.settings;
    this.proxy = new ReloadProxy(this.launcher, { settings, events, ring, report, echo, lastStart: this.lastStart });
  }

  get plan(): Plan {
    return this.current.plan;
  }

  readonly report = (level: LogLevel, message: string): void => {
    this.log.say(level, message);
    this.ring.add("system", message);
  };

  /** Starts the server, and ends everything once `stopped` resolves. */
  async run(stopped: Promise<unknown>, session: Session | undefined): Promise<void> {
    void this.proxy.supervisor.reload({ kind: "launch", cause: "Starting the server" });
    await stopped;
    this.lastStart.flush();
    const closed = Promise.all([this.launcher.close(), this.proxy.close(), this.processes?.table.close()]);
    await Promise.all([closed, session?.close(closed)]);
  }

  private fullLogHint(): string {
    const { devTools, prefix, restartHint } = this.current.settings;
    if (restartHint) return "see `reloaderoo session logs`";
    return devTools === "all" ? `see ${prefix}get_server_logs` : "see reloaderoo's stderr";
  }

  private async nextPlan(): Promise<Plan> {
    const isFirst = !this.hasLaunched;
    this.hasLaunched = true;
    const plan = isFirst ? this.plan : await this.options.makePlan();
    if (plan.project.hasProcesses) this.processes ??= await this.loadProcesses(plan.project.dir);
    this.current = this.withSettings(plan);
    if (!isFirst) this.configureLog();
    return plan;
  }

  private withSettings(plan: Plan): ProxyApp["current"] {
    const { options, project, isWatching } = plan;
    const settings = {
      ...options,
      extraTools: this.processes?.tools ?? [],
      holdMs:
        options.restartTimeout +
        (isExternal(plan) ? 0 : buildLimitMs(plan) + options.drainTimeout + options.restartDelay),
      maxMessageBytes: options.maxMessageSize * MIB,
      prefix: prefixOf(options),
      resubscribe: project.resubscribe ?? true,
      watching: isWatching,
      restartHint: this.options.restartHint,
    };
    return { plan, settings };
  }

  private configureLog(): void {
    const { log } = this;
    const { options, project, server, secrets } = this.plan;
    log.setLevel(options.debug ? "debug" : options.logLevel);
    log.hide(secrets);
    log.appendTo(options.logFile && resolve(options.logFile));
    this.stopTrace?.();
    this.stopTrace = options.debug ? this.events.subscribe(traceTo(log, this.current.settings.prefix)) : undefined;
    log.say("debug", `Server command: ${server.program}, in ${server.cwd}`);
    for (const { level, text } of project.notes ?? []) {
      if (!this.shownNotes.has(text)) this.report(level, text);
      this.shownNotes.add(text);
    }
  }

  private async loadProcesses(dir: string) {
    const [{ ProcessTable }, { processTools }, { loadProcesses }] = await Promise.all([
      import("../processes/process-table.ts"),
      import("../processes/tools.ts"),
      import("../config/processes-file.ts"),
    ]);
    const table = new ProcessTable(() => loadProcesses(dir, undefined, this.options.host.env));
    return { table, tools: processTools(table) };
  }
}
