import { defineConfig } from "@playwright/test";
import { chromiumOptions, firefoxOptions, IS_FIREFOX } from "./tests/browser.js";

// The time limits only end a hung test. They leave room for a debug build on a busy machine.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 600_000,
  expect: { timeout: 180_000 },
  // Playwright drives a stock Firefox through WebDriver BiDi, under a name that its types do not have yet.
  use: IS_FIREFOX
    ? { browserName: "_bidiFirefox" as "firefox", launchOptions: firefoxOptions() }
    : { permissions: ["clipboard-read", "clipboard-write"], launchOptions: chromiumOptions() },
});
