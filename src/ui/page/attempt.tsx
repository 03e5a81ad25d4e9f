import type { Attempt } from "./runs.ts";
import { Text } from "./text.tsx";

/** How a call of the page's is going, or what went wrong with it. */
export function AttemptView({ attempt }: { attempt: Attempt | undefined }) {
  const problem = attempt?.error ?? attempt?.made?.warning;
  if (!attempt?.cancel) return problem ? <Text tone="failed" text={problem} /> : null;
  return (
    <>
      <p class="actions">
        <span class="state busy">Running</span>
        <button type="button" onClick={attempt.cancel}>
          Cancel
        </button>
      </p>
      {attempt.notes.length > 0 && <Text text={attempt.notes.join("")} />}
    </>
  );
}
