import { defineConfig } from "vitest/config";

export default defineConfig({
  // Loading Pi takes longer than most test files do, so the files share it.
  test: { include: ["test/**/*.test.ts"], isolate: false, testTimeout: 120_000 },
});
