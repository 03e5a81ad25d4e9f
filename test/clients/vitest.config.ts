import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: [`test/clients/${process.env.CLIENT === "inspector" ? "inspector" : "loop"}.test.ts`],
    reporters: ["verbose"],
    // Generous, because they only bound a hang. Each poll may be a step of the client's loop.
    testTimeout: 240_000,
    expect: { poll: { timeout: 20_000, interval: 300 } },
  },
});
