import { Failure } from "../base/failure.ts";
import { SHUTDOWN_GRACE } from "../child/child.ts";
import type { ProcessConfig, ProcessesConfig } from "../config/processes-file.ts";
import { ManagedProcess, STOP_GRACE } from "./managed-process.ts";

/** The processes by name. The config is reread on each call. One that has run stays reachable after its removal. */
export class ProcessTable {
  private readonly known = new Map<string, ManagedProcess>();
  private closed = false;

  constructor(private readonly load: () => ProcessesConfig) {}

  /** Only what is configured now can be started. */
  startable(name: string): { managed: ManagedProcess; config: ProcessConfig; warnings: string[] } {
    const { processes, warnings } = this.read();
    const config = processes.get(name);
    if (this.closed) throw new Failure("Error: reloaderoo is shutting down");
    if (!config) {
      throw new Failure(
        `Error: Process '${name}' not found. Available processes: ${[...processes.keys()].join(", ") || "none"}`,
      );
    }
    const managed = this.known.get(name) ?? new ManagedProcess();
    this.known.set(name, managed);
    return { managed, config, warnings };
  }

  find(name: string): ManagedProcess {
    return this.known.get(name) ?? this.startable(name).managed;
  }

  /** In config order, then any that still run although the config no longer has them. */
  list(): { entries: [string, ManagedProcess | undefined][]; warnings: string[] } {
    const { processes, warnings } = this.read();
    const running = [...this.known].flatMap(([name, { pid }]) => (pid ? name : []));
    return {
      entries: [...new Set([...processes.keys(), ...running])].map((name) => [name, this.known.get(name)]),
      warnings,
    };
  }

  async stopAll(grace = STOP_GRACE): Promise<void> {
    await Promise.all([...this.known.values()].map((managed) => managed.stop(grace)));
  }

  close(): Promise<void> {
    this.closed = true;
    return this.stopAll({ ...SHUTDOWN_GRACE, stdinMs: 0 });
  }

  private read(): ProcessesConfig {
    try {
      return this.load();
    } catch (error) {
      const failure = Failure.from(error);
      throw new Failure(`Error: ${failure.message}`, failure);
    }
  }
}
