/** A way of learning that files may have changed. */
export interface ChangeSource {
  /** Starts on a path that the scope has begun to follow. */
  follow(path: string): void;
  /** Calls `done` once every change made before this call has been reported. */
  flush(done: () => void): void;
  close(): void;
}

export interface ChangeListener {
  /** A file that is there as the source starts, watched or not. */
  found(file: string): void;
  touched(file: string): void;
  /** Anything beneath the folder may have changed: it was made, moved or removed, or events for it were lost. */
  folderTouched(dir: string): void;
  /** A `.gitignore` has changed, or events were lost, so the folders to watch must be found again. */
  outdated(): void;
  /** The system has no more watches to give. */
  exhausted(error: Error): void;
}
