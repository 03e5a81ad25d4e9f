function quote(word: string): string {
  if (process.platform === "win32") return /^[\w:\\./-]+$/.test(word) ? word : `"${word}"`;
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A line that the platform's shell splits into exactly these words. */
export const shellLine = (words: string[]): string => words.map(quote).join(" ");
