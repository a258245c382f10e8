import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";

const folders = (env.PATH ?? "").split(delimiter);
const onPath = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
const executablePath = env.CHROMIUM ?? onPath.find((path) => existsSync(path));
if (!executablePath) throw new Error("This needs `chromium` on PATH, or its path in CHROMIUM.");

export const launchOptions = { executablePath, args: ["--disable-gpu", "--disable-quic"] };
