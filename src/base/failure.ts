interface FailureDetails {
  /** What the server or the compiler printed. */
  evidence?: string;
  /** The reader's next step. */
  remedy?: string;
}

/** An expected error. Its reader may be an agent that cannot see the terminal. */
export class Failure extends Error {
  readonly evidence: string | undefined;
  readonly remedy: string | undefined;

  constructor(message: string, { evidence, remedy }: FailureDetails = {}) {
    super(message);
    this.evidence = evidence;
    this.remedy = remedy;
  }

  static from(error: unknown): Failure {
    return error instanceof Failure ? error : new Failure(messageOf(error));
  }

  withRemedy(remedy: string): Failure {
    return new Failure(this.message, { evidence: this.evidence, remedy });
  }

  get report(): string {
    return [this.message, this.evidence, this.remedy].filter(Boolean).join("\n\n");
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const errnoOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;
