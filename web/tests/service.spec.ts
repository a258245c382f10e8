import { execFileSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { IS_FIREFOX } from "./browser.js";
import { BINARY, expect, expectUsable, rowsOf, SCALE, test, withServer } from "./fixtures";

test("with a token, an empty database offers the examples, whose job can be cancelled", async ({
  page,
  context,
  refusals,
}) => {
  refusals.push(401, 503);
  const [reader, writer] = ["reader-0123456789", "writer-0123456789"];
  const signIn = async (token: string): Promise<void> => {
    await page.getByLabel("Token").fill(token);
    await page.getByRole("button", { name: "Sign in" }).click();
  };
  // With no worker, the job is sure to be unfinished when it is cancelled.
  await withServer({ workers: 0, tokens: `read ${reader}\nwrite ${writer}\n` }, async ({ url }) => {
    await page.goto(url);
    await signIn("not-a-known-token");
    await expect(page.getByRole("alert")).toContainText("does not know that token");
    await signIn(reader);
    await expect(page.getByRole("button", { name: "Run the examples" })).toBeDisabled();
    const second = await context.newPage();
    await second.goto(`${url}/cores`);
    await expect(rowsOf(second, "Cores").first()).toBeVisible();
    await page.getByRole("button", { name: "Forget token" }).click();
    await expect(second.getByRole("button", { name: "Sign in" })).toBeVisible();
    await second.close();
    await signIn(writer);
    await expect(page.getByRole("button", { name: "Run the examples" })).toBeEnabled();
    await expectUsable(page);

    await page.getByRole("button", { name: "Run the examples" }).click();
    await page.getByRole("link", { name: "Next" }).click();
    await expect(rowsOf(page, "Kernels").last()).toContainText("queued");
    await page.route("**/api/v1/jobs/*", (route) => route.fulfill({ status: 503 }));
    await expect(page.getByRole("note")).toContainText("keeps asking");
    await page.unrouteAll();
    await expect(page.getByRole("note")).toHaveCount(0);
    await page.getByRole("button", { name: "Cancel the rest" }).click();
    await expect(page.getByRole("status")).toHaveText("cancelled");
    await expect(rowsOf(page, "Kernels").last()).toContainText("cancelled");
    await page.goto("about:blank");
  });
});

test("a batch of files is followed to its end", async ({ page }) => {
  await page.goto("/jobs");
  await page.getByLabel("Kernels").selectOption("files");
  const files = {
    "good.c": `#include "gain.h"\n${SCALE.replace("3", "GAIN")}`,
    "gain.h": "\n\n#define GAIN 5\n",
    "bad.c": "void f( {",
  };
  const uploads = Object.entries(files).map(([name, text]) => ({
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(text),
  }));
  await page.getByLabel("Sources, headers and data").setInputFiles(uploads);
  await page.getByLabel("Trips").fill("9");
  await page.getByLabel("Run name").fill("nightly <1>");
  await page.getByLabel("cortex-m55", { exact: true }).check();
  await page.getByRole("button", { name: "Start" }).click();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("nightly <1>");
  await expect(page.getByText("2 of 2")).toBeVisible();
  await expect(rowsOf(page, "Kernels").filter({ hasText: "failed" })).toContainText("bad.c:1");
  await expectUsable(page);
  await page.getByRole("link", { name: "good.c" }).click();
  // The stored source is preprocessed, and its lines keep their own numbers.
  await expect(page.locator(".line.marked")).toContainText("for (int i");
  await expect(page.locator(".line.marked")).toHaveAttribute("data-line", "3");
  await page.getByRole("link", { name: "Jobs" }).click();
  await expect(rowsOf(page, "Jobs").filter({ hasText: "nightly <1>" })).toContainText("2 of 2");
  await expectUsable(page);
});

test("a folder is uploaded with its subfolders, bitcode, data and set-up files", async ({ page }, info) => {
  test.skip(IS_FIREFOX, "Its driver cannot choose a folder.");
  const folder = info.outputPath("project");
  await mkdir(`${folder}/dsp`, { recursive: true });
  await writeFile(`${folder}/gain.h`, "#define GAIN 7\n");
  await writeFile(`${folder}/dsp/gain.c`, `#include "gain.h"\n${SCALE.replace("3", "GAIN")}`);
  await writeFile(`${folder}/dsp/gain.lanecost.toml`, `[arguments]\nx = "file(samples.raw)"\n`);
  await writeFile(`${folder}/dsp/samples.raw`, Buffer.alloc(64, 0xfe));
  await writeFile(`${folder}/notes.txt`, "not code");
  await writeFile(
    `${folder}/mixed.c`,
    `${SCALE}int absent(int);\nvoid calls(int *x, int n) { while (n--) x[n] = absent(n); }`,
  );
  await writeFile(`${folder}/own.c`, SCALE);
  await writeFile(`${folder}/own.lanecost.toml`, `setup = "own_setup.c"`);
  await writeFile(
    `${folder}/own_setup.c`,
    "int x[9999], y[9999];\nvoid lanecost_setup(int trip) { scale(trip, x, y); }",
  );
  const bitcode = [
    "--target=thumbv8.1m.main-none-eabihf",
    "-mcpu=cortex-m55",
    "-O1",
    "-c",
    "-emit-llvm",
    "own.c",
    "-o",
    "ir.bc",
  ];
  execFileSync("clang-22", bitcode, { cwd: folder });
  await page.goto("/jobs");
  await page.getByLabel("Kernels").selectOption("folder");
  await page.getByLabel("Sources, headers and data").setInputFiles(folder);
  await expect(page.getByRole("status")).toHaveText(/^1 file will not be sent.*: notes\.txt$/);
  await page.getByLabel("Trips").fill("9");
  await page.getByLabel("Compiler flags").fill('-I. -DUNUSED="a b"');
  await page.getByLabel("cortex-m55", { exact: true }).check();
  await page.getByRole("button", { name: "Start" }).click();
  await expect(rowsOf(page, "Kernels").locator("td")).toHaveText([
    ...["dsp/gain.c", "cortex-m55", "done", ""],
    ...["ir.bc", "cortex-m55", "done", ""],
    ...["mixed.c", "cortex-m55", "partly failed", /^calls: .*absent/],
    ...["own.c", "cortex-m55", "done", ""],
  ]);
  await expect(page.getByRole("region", { name: "What was asked" })).toContainText("'-DUNUSED=a b'");
});

test("stale costs are hidden until they are measured again", async ({ page, request, server }) => {
  const data = { name: "old.c", source: SCALE, core: "cortex-m55", trips: [6] };
  const key = (await request.post("/api/v1/compare", { data })).headers()["lanecost-kernel"];
  const rows = execFileSync(BINARY, ["export", "--database", server.database], { stdio: "pipe", maxBuffer: 1 << 28 });
  // The same kernel and costs, as other tools would have left them: under another stamp, and so under other keys.
  const lines = String(rows).trim().split("\n");
  const table = lines.slice(1, -1).map((line) => JSON.parse(line));
  const subject = table.find(([name, , kernel]) => name === "subjects" && kernel === key);
  const own = table.filter((row) => row[1] === key || row === subject || row[2] === subject[1]);
  const stale = own.map((row) =>
    row.map((value: unknown, at: number) =>
      (at === 1 && value !== key) || [subject[1], subject[4]].includes(value) ? `old ${value}` : value,
    ),
  );
  const input = [lines[0], ...stale.map((row) => JSON.stringify(row)), lines.at(-1)].join("\n");

  for (const [path, button] of Object.entries({
    "/": "Measure stale costs again",
    [`/kernel?key=${key}`]: "Measure now",
  })) {
    await withServer({ workers: 1 }, async ({ url, database }) => {
      execFileSync(BINARY, ["import", "-", "--database", database], { input, stdio: "pipe" });
      await page.goto(url + path);
      await page.getByRole("button", { name: button }).click();
      if (path === "/") await page.getByRole("link", { name: "old.c" }).click();
      await expect(rowsOf(page, "Best plan by trip").locator("td:first-child")).toHaveText(["6"]);
      await page.goto("about:blank");
    });
  }
});

test("a core's cycle table and corrections can be browsed", async ({ page, request }) => {
  const { items } = await (await request.get("/api/v1/cores/cortex-m55/table?corrected=true&limit=1")).json();
  const [{ opcode, latency, sources }] = items;
  await page.goto("/cores");
  await page.getByRole("button", { name: "Core" }).click();
  await expect(page.locator("[aria-sort=ascending]")).toBeVisible();
  await page.getByRole("button", { name: "Core" }).click();
  await expect(rowsOf(page, "Cores").first()).toContainText("znver");
  await expectUsable(page);
  await page.getByRole("link", { name: "cortex-m55" }).click();
  await page.getByLabel("Search").fill(opcode);
  await page.getByLabel("Rows").selectOption("true");
  await expect(rowsOf(page, "Opcodes").first().locator("td")).toContainText([opcode, `${latency}`, sources[0]]);
  await expectUsable(page);
  await page.getByRole("link", { name: "Corrections" }).click();
  await expect(page.locator("summary").filter({ hasText: sources[0] }).first()).toBeVisible();
  await page.getByRole("link", { name: "Pipeline" }).click();
  await expect(rowsOf(page, "Pipeline").filter({ hasText: "dispatch_width" })).toBeVisible();
});
