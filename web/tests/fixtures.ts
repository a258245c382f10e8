import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type APIRequestContext, type Locator, type Page } from "@playwright/test";
import { DOWNLOADS, IS_FIREFOX } from "./browser.js";

export { expect };

export const BINARY = resolve(process.env.LANECOST_BIN ?? "../target/debug/lanecost");

interface Server {
  url: string;
  database: string;
}

interface Options {
  workers: number;
  tokens?: string;
  /** A compiler for the server to offer as `cc`. */
  toolchain?: string;
}

/** An empty database of the kind that LANECOST_TEST_DATABASE names, which lasts as long as `use` takes. */
async function withDatabase(folder: string, use: (url: string) => Promise<void>): Promise<void> {
  if (process.env.LANECOST_TEST_DATABASE !== "postgres") return use(`sqlite://${folder}/costs.db`);
  const script = spawn(resolve("../scripts/postgres.sh"), { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(script, "close");
  try {
    await use(String(await Promise.race([once(script.stdout, "data"), ended])).trim());
  } finally {
    script.stdin.end();
    await ended;
  }
}

async function serve(flags: string[], use: (url: string) => Promise<void>): Promise<void> {
  const server = spawn(BINARY, ["serve", ...flags], { env: { ...process.env, LANECOST_TOKENS: undefined } });
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  const ended = once(server, "close");
  try {
    const [greeting] = await Promise.race([once(server.stdout, "data"), ended]);
    const url = /http:\S+/.exec(String(greeting))?.[0];
    if (!url) throw new Error(`The server did not start: ${log}`);
    await use(url);
  } finally {
    server.kill();
    await ended;
  }
}

/** Runs a server on an empty database of its own for as long as `use` takes. */
export async function withServer(
  { workers, tokens, toolchain }: Options,
  use: (server: Server) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "lanecost-web-"));
  const flags = ["--listen", "127.0.0.1:0", "--workers", `${workers}`];
  if (tokens) {
    await writeFile(join(folder, "tokens"), tokens);
    flags.push("--tokens", join(folder, "tokens"));
  }
  if (toolchain) flags.push("--toolchain", `cc=${toolchain}`);
  try {
    await withDatabase(folder, (database) =>
      serve([...flags, "--database", database], (url) => use({ url, database })),
    );
  } finally {
    await rm(folder, { recursive: true });
  }
}

export const test = base.extend<{ refusals: number[] }, { server: Server }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  server: [({}, use) => withServer({ workers: 1 }, use), { scope: "worker" }],
  baseURL: ({ server }, use) => use(server.url),
  // Any console error fails a test. The browser logs each refused request, so a test lists the statuses it expects.
  refusals: [
    async ({ page }, use) => {
      const [errors, refusals]: [string[], number[]] = [[], []];
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("pageerror", (error) => errors.push(String(error)));
      await use(refusals);
      expect(errors.filter((text) => !refusals.some((status) => text.includes(`status of ${status}`)))).toEqual([]);
    },
    { auto: true },
  ],
});

/** The page has no serious axe finding, and fits a phone's width. */
export async function expectUsable(page: Page): Promise<void> {
  await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
  await page.setViewportSize({ width: 390, height: 800 });
  // Firefox's scroll bar takes some of the width.
  const widths = () => [innerWidth, document.documentElement.scrollWidth - document.documentElement.clientWidth];
  await expect.poll(() => page.evaluate(widths)).toEqual([390, 0]);
  await page.setViewportSize({ width: 1280, height: 720 });
}

export function rowsOf(page: Page, table: string): Locator {
  return page.locator(`table[aria-label="${table}"] tbody tr`);
}

export function clipboard(page: Page): Promise<string> {
  return page.evaluate(() => navigator.clipboard.readText());
}

/** The bytes that pressing the button downloads, and their name. */
export async function download(page: Page, button: Locator): Promise<[string, Buffer]> {
  if (IS_FIREFOX) return downloadToFolder(button);
  const [file] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return [file.suggestedFilename(), await readFile(await file.path())];
}

async function downloadToFolder(button: Locator): Promise<[string, Buffer]> {
  await rm(DOWNLOADS, { recursive: true, force: true });
  await mkdir(DOWNLOADS, { recursive: true });
  await button.click();
  // Until a download is whole, its file is empty or missing, and its bytes are in a `.part` file.
  let saved: [string, Buffer] = ["", Buffer.alloc(0)];
  await expect(async () => {
    const [name] = (await readdir(DOWNLOADS)).filter((each) => !each.endsWith(".part"));
    saved = [name, await readFile(join(DOWNLOADS, name))];
    expect(saved[1].length).toBeGreaterThan(0);
  }).toPass();
  return saved;
}

/** Starts a batch, waits for its end, and gives its id. */
export async function batch(request: APIRequestContext, data: object, url = ""): Promise<string> {
  const { id } = await (await request.post(`${url}/api/v1/jobs`, { data })).json();
  await expect
    .poll(async () => (await (await request.get(`${url}/api/v1/jobs/${id}`)).json()).finished_at)
    .not.toBeNull();
  return id;
}

export const SCALE = `void scale(int n, const int *restrict x, int *restrict y) {
  for (int i = 0; i < n; i++)
    y[i] = 3 * x[i];
}
`;
