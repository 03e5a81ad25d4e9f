import { MIB } from "../base/text.ts";
import { JsonText } from "../jsonrpc/json-text.ts";

export const MAX_KEPT_BYTES = 4 * MIB;
export const CUT_TO_BYTES = 4096;
const STEP_BYTES = 256;
/** A buffer up to this size is used again, so that a busy server's calls leave no garbage. */
const REUSED_BYTES = 4096;
const EMPTY = Buffer.alloc(0);

/** A copy of one message, or of its start. The message itself would keep alive all that was read with it. */
export class KeptMessage {
  /** Of the whole message. */
  size = 0;
  private bytes = EMPTY;
  private length = 0;

  get memory(): number {
    return this.bytes.length;
  }

  /** Valid until it is given another message. */
  get json(): JsonText {
    return new JsonText([this.bytes.subarray(0, this.length)], "received");
  }

  keep(json: JsonText): void {
    this.size = json.size;
    this.length = this.size > MAX_KEPT_BYTES ? CUT_TO_BYTES : this.size;
    if (this.bytes.length < this.length)
      this.bytes = Buffer.allocUnsafeSlow(Math.ceil(this.length / STEP_BYTES) * STEP_BYTES);
    let copied = 0;
    for (const part of json.parts) if (copied < this.length) copied += part.copy(this.bytes, copied);
  }

  clear(): void {
    this.size = this.length = 0;
    if (this.bytes.length > REUSED_BYTES) this.bytes = EMPTY;
  }
}
