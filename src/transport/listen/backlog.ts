import { MIB } from "../../base/text.ts";
import { sizeOf } from "../../jsonrpc/json-text.ts";

const MAX_EVENTS = 4096;
const MAX_BYTES = 16 * MIB;

/** What an event's id says: its stream's name, and its place there. */
export interface EventId {
  stream: string;
  place: number;
}

export const idText = ({ stream, place }: EventId): string => `${stream}/${place}`;

export function readEventId(text: string): EventId {
  const [stream = "", place] = text.split("/");
  return { stream, place: Number(place) };
}

/** The latest events of all streams that can be resumed. Sent ones stay, since nothing tells whether they arrived. */
export class Backlog {
  private readonly events: { id: EventId; parts: Buffer[] }[] = [];
  private size = 0;

  /** The newest is kept whatever its size. */
  add(id: EventId, parts: Buffer[]): void {
    const { events } = this;
    this.size += sizeOf(parts);
    while (events.length >= MAX_EVENTS || (events.length > 0 && this.size > MAX_BYTES))
      this.size -= sizeOf(events.shift()?.parts ?? []);
    events.push({ id, parts });
  }

  after({ stream, place }: EventId): Buffer[] {
    return this.events.filter(({ id }) => id.stream === stream && id.place > place).flatMap(({ parts }) => parts);
  }
}
