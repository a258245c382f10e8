import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { env } from "node:process";

/** The path in the environment variable, or else the first of the names that is on PATH. */
function locate(variable, names) {
  const folders = (env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = env[variable] ?? onPath.find((each) => existsSync(each));
  if (!path) throw new Error(`This needs \`${names[0]}\` on PATH, or its path in ${variable}.`);
  return path;
}

export function chromiumOptions() {
  return {
    executablePath: locate("CHROMIUM", ["chromium", "chromium-browser"]),
    args: ["--disable-gpu", "--disable-quic"],
  };
}

export const IS_FIREFOX = env.LANECOST_TEST_BROWSER === "firefox";

/** Where Firefox saves a download, of which its driver tells nothing. */
export const DOWNLOADS = resolve("test-results/downloads");

/** The first preference lets a test read the clipboard. */
export function firefoxOptions() {
  return {
    executablePath: locate("FIREFOX", ["firefox", "firefox-esr"]),
    firefoxUserPrefs: {
      "dom.events.testing.asyncClipboard": true,
      "browser.download.folderList": 2,
      "browser.download.dir": DOWNLOADS,
      "browser.download.alwaysOpenPanel": false,
    },
  };
}
