export type Listeners<Events> = { [Name in keyof Events]?: (event: Events[Name]) => void };

/** Typed events that cost nothing while nobody listens: `emit.name?.({ … })` then does not even build the event. */
export class EventStream<Events> {
  emit: Listeners<Events> = {};
  private readonly subscribers = new Set<Listeners<Events>>();

  /** Returns a function that unsubscribes. */
  subscribe(listeners: Listeners<Events>): () => void {
    this.subscribers.add(listeners);
    this.rebuild();
    return () => this.subscribers.delete(listeners) && this.rebuild();
  }

  private rebuild(): void {
    const subscribers = [...this.subscribers];
    this.emit = {};
    for (const name of subscribers.flatMap(Object.keys) as (keyof Events)[]) {
      this.emit[name] = (event) => {
        for (const listeners of subscribers) listeners[name]?.(event);
      };
    }
  }
}
