import { connect, type Socket } from "node:net";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { FRAME, onFrames, type RemoteCommand, sendFrame } from "./frames.ts";

/** Undefined when nobody listens there. */
export function knock(address: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect(address, () => resolve(socket));
    socket.on("error", (error) => {
      const code = errnoOf(error);
      if (code === "EAGAIN") setTimeout(() => resolve(knock(address)), 10);
      else if (code === "ENOENT" || code === "ECONNREFUSED" || code === "ENOTSOCK") resolve(undefined);
      else reject(new Failure(`Cannot reach the session: ${error.message}`));
    });
  });
}

/**
 * Has the session run a command line, and gives its exit code, or nothing when there is no such session.
 * The command runs over there, where its code is already loaded, so a call costs little more than starting this process.
 */
export async function visit(address: string, argv: string[], host: Host): Promise<number | undefined> {
  const socket = await knock(address);
  if (!socket) return undefined;
  const command: RemoteCommand = { argv, cwd: host.cwd, env: { MCPDEV_PROXY_TIMEOUT: host.env.MCPDEV_PROXY_TIMEOUT } };
  sendFrame(socket, FRAME.command, JSON.stringify(command));
  return new Promise((resolve, reject) => {
    host.signal.addEventListener("abort", () => socket.destroy());
    socket.on("close", () => reject(new Failure("The session ended before it answered.")));
    onFrames(socket, (type, payload) => {
      if (type === FRAME.stdout) host.stdout.write(payload);
      else if (type === FRAME.stderr) host.stderr.write(payload);
      else if (type === FRAME.exit) resolve(Number(payload));
      else {
        host.readInput(payload.toString()).then(
          (text) => sendFrame(socket, FRAME.input, text),
          (error) => sendFrame(socket, FRAME.inputError, messageOf(error)),
        );
      }
    });
  });
}
