import type { Socket } from "node:net";

/**
 * A frame between a terminal and a session is a type byte, a 32-bit length, and that many bytes. Later protocols must
 * still serve `session list` and `session stop` with these, since users need them to fix a version mismatch.
 */
export const FRAME = {
  command: 1,
  stdout: 2,
  stderr: 3,
  readInput: 4,
  input: 5,
  inputError: 6,
  exit: 7,
  /** Since protocol 2: a session's first frame, and repeated while the command runs. */
  alive: 8,
} as const;
export const PROTOCOL = 2;
const HEADER_BYTES = 5;

/** A command line, to be run inside the session's process. */
export interface RemoteCommand {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The terminal's protocol and release. Protocol 1 sends neither. */
  protocol?: number;
  version?: string;
}

export function sendFrame(
  socket: Socket,
  type: number,
  payload: Buffer | string,
  sent?: (error?: Error | null) => void,
): void {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header[0] = type;
  header.writeUInt32BE(Buffer.byteLength(payload), 1);
  socket.cork();
  socket.write(header);
  socket.write(payload, sent);
  socket.uncork();
}

export function onFrames(socket: Socket, listener: (type: number, payload: Buffer) => void): void {
  let chunks: Buffer[] = [];
  let size = 0;
  let needed = HEADER_BYTES;
  socket.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    while (size >= needed) {
      const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
      needed = HEADER_BYTES + bytes.readUInt32BE(1);
      chunks = [size >= needed ? bytes.subarray(needed) : bytes];
      if (size < needed) return;
      const payload = bytes.subarray(HEADER_BYTES, needed);
      size -= needed;
      needed = HEADER_BYTES;
      listener(bytes[0] as number, payload);
    }
  });
}
