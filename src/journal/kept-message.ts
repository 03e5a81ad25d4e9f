import { MAX_MATCH_BYTES, type Mask } from "../base/secrets.ts";
import { MIB } from "../base/text.ts";
import { JsonText } from "../jsonrpc/json-text.ts";

export const MAX_KEPT_BYTES = 4 * MIB;
const CUT_TO_BYTES = 4096;
const STEP_BYTES = 256;
const BLOCK_BYTES = 4096;
const EMPTY = Buffer.alloc(0);

/** Blocks are used again, since the collector lets tens of megabytes of dead buffers pile up. */
const freeBlocks: Buffer[] = [];

/** A copy of one message, or of its start. The message itself would keep alive all that was read with it. */
export class KeptMessage {
  /** Of the whole message. */
  size = 0;
  private length = 0;
  /** Holds its first block's worth, and stays for the next message. */
  private head: Buffer = EMPTY;
  private readonly blocks: Buffer[] = [];

  get memory(): number {
    return this.head.length + this.blocks.length * BLOCK_BYTES;
  }

  /** Valid until it is cleared. */
  get json(): JsonText {
    const parts = [this.head, ...this.blocks].map((block, index) =>
      block.subarray(0, this.length - index * BLOCK_BYTES),
    );
    return new JsonText(parts, "received");
  }

  /** What is shown in its place when it is too large. Half a secret would get past the mask, so none is left. */
  start(mask: Mask): string {
    const { json } = this;
    return mask.startOf(json.head(CUT_TO_BYTES + MAX_MATCH_BYTES), json.head(CUT_TO_BYTES).length);
  }

  keep(json: JsonText): void {
    this.size = json.size;
    this.length = this.size > MAX_KEPT_BYTES ? CUT_TO_BYTES + MAX_MATCH_BYTES : this.size;
    const headBytes = Math.min(Math.ceil(this.length / STEP_BYTES) * STEP_BYTES, BLOCK_BYTES);
    if (this.head.length < headBytes) this.head = Buffer.allocUnsafeSlow(headBytes);
    let block = this.head;
    let copied = 0;
    for (const part of json.parts) {
      // Most messages fit the head, and `set` is quicker than `copy`.
      if (this.size <= BLOCK_BYTES) {
        block.set(part, copied);
        copied += part.length;
        continue;
      }
      for (let from = 0; from < part.length && copied < this.length; ) {
        if (copied > 0 && copied % BLOCK_BYTES === 0) {
          block = freeBlocks.pop() ?? Buffer.allocUnsafeSlow(BLOCK_BYTES);
          this.blocks.push(block);
        }
        const count = part.copy(block, copied % BLOCK_BYTES, from);
        from += count;
        copied += count;
      }
    }
  }

  clear(): void {
    this.size = this.length = 0;
    if (this.blocks.length > 0) freeBlocks.push(...this.blocks.splice(0));
  }
}
