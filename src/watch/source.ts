/** Reports files that may have changed, from events or by polling. */
export interface ChangeSource {
  /** Starts watching a path that was added with `Scope.follow`. */
  follow(path: string): void;
  /** Calls `done` once every change made before this call has been reported. */
  flush(done: () => void): void;
  close(): void;
}

export interface SourceListener {
  /** A file that exists when the source starts, watched or not. */
  found(file: string): void;
  touched(file: string): void;
  /** Anything beneath the folder may have changed: it was made, moved or removed, or events for it were lost. */
  folderTouched(dir: string): void;
  /** A `.gitignore` has changed, or events were lost, so the folders to watch must be found again. */
  outdated(): void;
  /** The system's limit on watches has been reached. */
  exhausted(error: Error): void;
}
