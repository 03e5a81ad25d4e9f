/** A way of learning that files changed. */
export interface ChangeSource {
  /** Whether the watched paths and globs matched any file at the start. */
  readonly foundFiles: boolean;
  /** The files and folders that were there at the start. */
  readonly pathsAtStart: Set<string>;
  /** Calls `done` once every change made before this call has been reported. Call it from `setImmediate`. */
  flush(done: () => void): void;
  close(): void;
}

export interface ChangeListener {
  changed(file: string): void;
  /** The rules have changed, or events may have been lost: everything must be looked at again. */
  outdated(eventsLost: boolean): void;
  /** The system has no more watches to give. Unless that showed at the start, unread events are lost with them. */
  exhausted(error: Error, eventsWereLost: boolean): void;
}
