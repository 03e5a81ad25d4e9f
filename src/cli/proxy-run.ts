import { resolve } from "node:path";
import { Log, type LogLevel } from "../base/log.ts";
import { MIB } from "../base/text.ts";
import { LogRing } from "../child/log-ring.ts";
import { buildLimitMs, type Plan } from "../config/plan.ts";
import type { Streams } from "../jsonrpc/wire.ts";
import type { ProcessTable } from "../processes/process-table.ts";
import { LastStartCache } from "../proxy/last-start.ts";
import { ReloadProxy } from "../proxy/proxy.ts";
import type { ProxyContext, ProxySettings } from "../proxy/settings.ts";
import { CommandLauncher } from "../supervisor/command-launcher.ts";
import type { Host } from "./command.ts";
import { Trace } from "./trace.ts";

const settingsOf = (plan: Plan): ProxySettings => ({
  ...plan.options,
  buildMs: buildLimitMs(plan),
  prefix: plan.options.name ? `${plan.options.name}_` : "",
  resubscribe: plan.project.resubscribe ?? true,
  watching: plan.isWatching,
});

/** One run of the proxy: joins the log, the launcher and the watcher to it, and keeps them on the current plan. */
export class ProxyRun {
  readonly proxy: ReloadProxy;
  readonly context: ProxyContext;
  plan!: Plan;
  private readonly log: Log;
  private readonly trace: Trace;
  private readonly launcher: CommandLauncher;
  private processes: ProcessTable | undefined;
  private readonly told = new Set<string>();

  constructor(plan: Plan, replan: () => Promise<Plan>, streams: Streams, host: Host) {
    const log = new Log(host.stderr, "info");
    const ring = new LogRing();
    this.log = log;
    this.trace = new Trace(log);
    this.context = {
      settings: settingsOf(plan),
      ring,
      report: this.report,
      echo: log.echo,
      trace: (text) => this.trace.line("TRANSFORM", text),
      lastStart: new LastStartCache([plan.project.dir, plan.project.run], host.env),
      wires: { client: { maxMessageBytes: 0 }, server: { maxMessageBytes: 0 } },
    };
    this.apply(plan);
    let first: Plan | undefined = plan;
    const commands = async () => {
      const current = first ?? (await replan());
      if (!first) this.apply(current);
      first = undefined;
      await Promise.all([this.watch(current), this.offerProcesses(current, host), this.warmUp(current)]);
      return current;
    };
    this.launcher = new CommandLauncher(
      commands,
      { ring, echo: log.echo, whereTheRestIs: "see get_server_logs" },
      { report: this.report, retry: (cause) => void this.proxy.supervisor.reload({ kind: "save", cause }) },
    );
    this.proxy = new ReloadProxy(streams, this.launcher, this.context);
  }

  async serve(
    stopped: Promise<unknown>,
    session?: { close(serverStopped: Promise<unknown>): Promise<void> },
  ): Promise<void> {
    void this.proxy.supervisor.reload({ kind: "launch", cause: "Starting the server" });
    await Promise.race([this.proxy.clientGone, stopped]);
    this.launcher.watch?.close();
    const closed = Promise.all([this.proxy.close(), this.processes?.close(), this.launcher.warm?.close()]);
    await Promise.all([closed, session?.close(closed)]);
  }

  private readonly report = (level: LogLevel, message: string): void => {
    this.log.say(level, message);
    this.context.ring.add("system", this.log.mask.hide(message));
  };

  private apply(plan: Plan): void {
    this.plan = plan;
    const { log, trace } = this;
    const { options, project, server } = plan;
    const { settings, wires } = this.context;
    Object.assign(settings, settingsOf(plan));
    log.setLevel(options.debug ? "debug" : options.logLevel);
    log.hide(plan.secrets);
    log.appendTo(options.logFile && resolve(options.logFile));
    Object.assign(trace, { enabled: options.debug, prefix: settings.prefix });
    const maxMessageBytes = options.maxMessageSize * MIB;
    Object.assign(wires.client, { maxMessageBytes, trace: trace.forWire("CLIENT→SERVER", "SERVER→CLIENT") });
    Object.assign(wires.server, { maxMessageBytes, trace: trace.forWire("SERVER→CLIENT", "CLIENT→SERVER") });
    log.say("debug", `Server command: ${server.program}, in ${server.cwd}`);
    for (const { level, text } of project.notes ?? []) {
      if (!this.told.has(text)) this.report(level, text);
      this.told.add(text);
    }
  }

  private async offerProcesses({ project }: Plan, { env }: Host): Promise<void> {
    if (!project.hasProcesses || this.processes) return;
    const [{ ProcessTable }, { processTools }, { loadProcesses }] = await Promise.all([
      import("../processes/process-table.ts"),
      import("../processes/tools.ts"),
      import("../config/processes-file.ts"),
    ]);
    this.processes = new ProcessTable(() => loadProcesses(project.dir, undefined, env));
    this.proxy.addTools(processTools(this.processes));
  }

  private async warmUp({ options }: Plan): Promise<void> {
    const { launcher } = this;
    if (options.warm) {
      launcher.warm ??= new (await import("../runtime/warm-pool.ts")).WarmPool(launcher.stdio, this.report);
      launcher.warm.skip = options.warmSkip;
    } else {
      await launcher.warm?.close();
      launcher.warm = undefined;
    }
  }

  private async watch(plan: Plan): Promise<void> {
    if (!plan.isWatching) return;
    const { proxy, launcher } = this;
    const [{ Watch }, { watchSettingsOf }] = await Promise.all([
      import("../watch/watch.ts"),
      import("../watch/settings.ts"),
    ]);
    if (launcher.watch) return launcher.watch.configure(watchSettingsOf(plan));
    launcher.watch = new Watch(watchSettingsOf(plan), {
      reload: (request) => void proxy.supervisor.reload({ ...request, kind: "save" }),
      report: this.report,
    });
    proxy.watchWith(launcher.watch.beforeRequests);
  }
}
