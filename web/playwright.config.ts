import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/browser.js";

// The time limits only end a hung test. They leave room for a debug build on a busy machine.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 600_000,
  expect: { timeout: 180_000 },
  use: {
    permissions: ["clipboard-read", "clipboard-write"],
    launchOptions,
  },
});
