import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    expect: { poll: { timeout: 20_000, interval: 20 } },
    include: ["test/toolchains/*.test.ts"],
    // A first build also compiles the standard library.
    testTimeout: 180_000,
    maxWorkers: 3,
  },
});
