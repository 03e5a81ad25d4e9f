/** `starts` and all that they depend on, each once and after its dependencies. A cycle is cut where it closes. */
export function dependenciesFirst(starts: string[], dependenciesOf: (name: string) => string[]): string[] {
  const seen = new Set<string>();
  const visit = (name: string): string[] => {
    if (seen.has(name)) return [];
    seen.add(name);
    return [...dependenciesOf(name).flatMap(visit), name];
  };
  return starts.flatMap(visit);
}
