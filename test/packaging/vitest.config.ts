import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/packaging/*.test.ts"],
    // An install from git fetches the development dependencies and builds.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
    maxWorkers: 2,
  },
});
