import { download, expect, expectUsable, rowsOf, SCALE, test } from "./fixtures";

const CORE = "cortex-m55";

test("a pasted loop shows its errors at their lines, and then its costs", async ({ page, context, refusals }) => {
  refusals.push(400, 422);
  const source = `// 100%41 & more\n${SCALE}`;
  const editor = page.getByLabel("Source");
  await page.goto(`/try?cores=${CORE}`);
  await editor.fill(source.replace("x[i]", "z[i]"));
  await page.getByLabel("Trips").fill("5,100");
  await editor.press("Control+Enter");
  await expect(page.getByRole("alert")).toContainText("may be one count or two");
  await page.getByLabel("Trips").fill("5, 3:9, 40:1");
  await editor.evaluate((area: HTMLTextAreaElement) => area.setSelectionRange(60, 60));
  await editor.press("Control+Enter");
  await expect(page.locator("[data-problem]")).toHaveAttribute("data-problem", /undeclared identifier 'z'/);
  await expect(page.locator("[data-problem] .line")).toHaveAttribute("data-line", "4");
  await expect(editor).toBeFocused();
  await expect(editor).toHaveJSProperty("selectionStart", 60);
  await expectUsable(page);

  await editor.fill(source);
  await page.getByRole("button", { name: "Try again" }).click();
  const trips = ["5", "3:9,40:1"];
  await expect(rowsOf(page, "Best plan by trip").locator("td:first-child")).toHaveText(trips);
  await expect(page.locator("[data-problem]")).toHaveCount(0);
  await expect(page.getByText("Called as")).toContainText("scale(n: ");
  await expect(page).toHaveURL(/kernel=\w{16}/);
  const link = page.url();

  // Edits mark the results as old, and outlast a visit to another page.
  const advice = await page.locator(".advice").innerText();
  await editor.fill(source.replace("3 *", "4 *"));
  await expect(page.getByRole("note")).toContainText("from before your edits");
  await expectUsable(page);
  await page.getByRole("link", { name: "all plans" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("kernel.c");
  await expect(page.locator(".advice")).toHaveText(advice);
  await page.goBack();
  await expect(editor).toHaveValue(source.replace("3 *", "4 *"));

  // Someone who is sent the link sees the same, and has nothing compiled.
  const other = await context.newPage();
  const questions: string[] = [];
  other.on("request", (sent) => questions.push(sent.postData() ?? ""));
  await other.goto(link);
  await expect(other.getByLabel("Source")).toHaveValue(source);
  await expect(rowsOf(other, "Best plan by trip").locator("td:first-child")).toHaveText(trips);
  // Only the fragment differs, for which `goto` never returns in Firefox.
  await other.evaluate((url) => location.assign(url), link.replace("more", "less"));
  await expect(other.getByRole("note")).toContainText("No stored costs belong to what this link holds");
  await expect(rowsOf(other, "Best plan by trip")).toHaveCount(0);
  expect(questions.join()).not.toContain("source");
});

test("a pasted loop takes a name, flags, a set-up function and a candidate", async ({ page }) => {
  const source = SCALE.replace("3", "GAIN");
  await page.goto(`/try?cores=${CORE}&trips=8`);
  await page.getByLabel("Source").fill(source);
  await page.getByLabel("File name").fill("gain.c");
  await page.getByLabel("Compiler flags").fill('-DGAIN="(1 + 2)"');
  await page.getByText("How it is called").click();
  await page
    .getByLabel("Set-up function")
    .fill("int x[9999], y[9999];\nvoid lanecost_setup(int trip) { scale(trip, x, y); }");
  await page.getByLabel("Candidate").fill(source.replace("GAIN * x[i]", "x[i] + (x[i] * 2)"));
  await page.getByLabel("It is written in").selectOption("mine.c");
  await page.getByRole("button", { name: "Measure" }).click();
  await expect(page.getByRole("heading", { name: "scale at gain.c:2" })).toBeVisible();
  await expect(rowsOf(page, "Ranked plans").filter({ hasText: "LLVM’s pick" })).toHaveCount(1);
  const shown = await rowsOf(page, "Ranked plans").filter({ hasText: "mine" }).locator(".bar").innerText();
  const [, costs] = await download(page, page.getByRole("button", { name: "Download the costs" }));
  const { cycles } = JSON.parse(String(costs)).results.find(({ plan }: { plan: string }) => plan === "mine");
  expect(Number(shown)).toBeCloseTo(cycles, 0);
  await expectUsable(page);

  await page.getByLabel("Candidate").fill(source.replace("GAIN", "1 + GAIN"));
  await page.getByRole("button", { name: "Measure again" }).click();
  await expect(rowsOf(page, "Ranked plans").filter({ hasText: "mine" })).toContainText(/\([\d.]+\).*not verified/);
});

test("a baseline shows each of its cores, and a contract is shown wherever it matters", async ({ page }) => {
  await page.goto("/try?cores=armv8-a&trips=32");
  await expect(page.getByLabel("armv8-a", { exact: true })).toBeChecked();
  await page.getByLabel("Source").fill(SCALE);
  await page.getByText("How it is called").click();
  await page.getByLabel("Assumptions").fill("n%16==0");
  await page.getByRole("button", { name: "Measure" }).click();
  await expect(page.locator(".assumptions")).toContainText("n%16==0");
  await page.getByRole("link", { name: "all plans" }).click();

  await expect(rowsOf(page, "Ranked plans").first()).toBeVisible();
  await expect(page.locator(".assumptions")).toContainText("n%16==0");
  const cells = await rowsOf(page, "Ranked plans").filter({ hasText: "LLVM’s pick" }).locator("td").allInnerTexts();
  const members = cells.slice(5, -3).map(Number);
  expect(members.length).toBeGreaterThan(1);
  expect(members.reduce((product, cycles) => product * cycles) ** (1 / members.length)).toBeCloseTo(
    Number(cells[2]),
    0,
  );
  await expectUsable(page);
  await page.getByRole("link", { name: "See why" }).click();
  await expect(page.locator(".facts dd").first()).toHaveText(cells[2]);
  await expect(page.getByRole("note")).toContainText("means over the cores of armv8-a");
  await expect(page.getByRole("group", { name: "Commands" }).first()).toContainText("--assume n%16==0");
});
