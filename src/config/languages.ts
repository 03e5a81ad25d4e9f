export const LANGUAGES = [
  "typescript",
  "javascript",
  "python",
  "golang",
  "rust",
  "kotlin",
  "java",
  "dotnet",
  "ruby",
] as const;
export type Language = (typeof LANGUAGES)[number];

/** What a config file gets for the keys that it leaves out. */
export interface Preset {
  build: string[] | undefined;
  run: string[];
  watch: string[];
}

/** synf's defaults, which its files rely on, plus globs for code that it misses. Other languages are detected. */
export const SYNF_PRESETS: Partial<Record<Language, Preset>> = {
  typescript: { build: ["npm", "run", "build"], run: ["node", "build/index.js"], watch: ["src", "package.json"] },
  python: { build: undefined, run: ["uv", "run"], watch: ["src", "pyproject.toml", "**/*.py"] },
  kotlin: { build: undefined, run: ["./gradlew", "run"], watch: ["src", "build.gradle.kts", "gradle.properties"] },
  golang: { build: undefined, run: ["go", "run", "main.go"], watch: ["go.mod", "**/*.go"] },
};
