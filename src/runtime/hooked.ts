import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { PIPES, privateFolder } from "../base/private-folder.ts";
import { deferred } from "../base/time.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { type StdioOptions, startServer } from "../transport/stdio.ts";
import { nodeEntry, pythonPathWithHook } from "./install.ts";
import type { Runtime } from "./runtime.ts";

function withHook(command: Command, runtime: Runtime, settings: object): Command {
  const { args, env } = command;
  if (runtime.kind === "node") {
    const hooked = [...args.slice(0, runtime.flagsAt), "--require", nodeEntry(), ...args.slice(runtime.flagsAt)];
    return { ...command, args: hooked, env: { ...env, RELOADEROO_WARM: JSON.stringify(settings) } };
  }
  const PYTHONPATH = pythonPathWithHook(env.PYTHONPATH);
  const RELOADEROO_WARM = JSON.stringify({ ...settings, pythonPath: env.PYTHONPATH ?? null });
  return { ...command, env: { ...env, PYTHONPATH, RELOADEROO_WARM } };
}

/**
 * The server's own command with our hook in it. They talk over a private socket, which reaches through launchers such
 * as tsx and uv and leaves stdin alone.
 */
export class Hooked {
  private socket: Socket | undefined;
  private onAnswer: ((line: string | undefined) => void) | undefined;
  private readonly firstConnection = deferred();
  private readonly listener = createServer((socket) => this.accept(socket));
  child!: Child;

  static async start(command: Command, runtime: Runtime, stdio: StdioOptions, isSpare: boolean): Promise<Hooked> {
    const name = `warm-${randomBytes(8).toString("hex")}`;
    const address = process.platform === "win32" ? `${PIPES}reloaderoo-${name}` : privateFolder() + name;
    const hooked = new Hooked();
    await once(hooked.listener.listen(address).unref(), "listening");
    try {
      hooked.child = await startServer(withHook(command, runtime, { address, isSpare }), stdio, isSpare);
    } catch (error) {
      hooked.listener.close();
      throw error;
    }
    void hooked.child.exited.then(() => {
      hooked.stopListening();
      hooked.firstConnection.resolve();
      hooked.onAnswer?.(undefined);
    });
    return hooked;
  }

  /** Resolves when the hook has called in, or the process has ended. */
  get connected(): Promise<void> {
    return this.firstConnection.promise;
  }

  tell(order: object): void {
    this.socket?.write(`${JSON.stringify(order)}\n`);
  }

  /** Undefined when no hook is there to answer. */
  async ask<Answer>(order: object): Promise<Answer | undefined> {
    this.stopListening();
    if (!this.socket?.writable) return undefined;
    const answer = deferred<string | undefined>();
    this.onAnswer = answer.resolve;
    this.tell(order);
    const line = await answer.promise;
    return line === undefined ? undefined : JSON.parse(line);
  }

  stopListening(): void {
    if (this.listener.listening) this.listener.close();
  }

  /** A launcher may run a short-lived interpreter first, so the last to call in is the server. */
  private accept(socket: Socket): void {
    this.socket = socket.unref();
    socket.on("error", () => {}).on("close", () => this.socket === socket && this.onAnswer?.(undefined));
    createInterface({ input: socket })
      .on("line", (line) => this.onAnswer?.(line))
      .on("error", () => {});
    this.firstConnection.resolve();
  }
}
