import { clipboard, expect, expectUsable, rowsOf, SCALE, test } from "./fixtures";

const CORE = "cortex-m55";

test("the overview leads to a kernel, and on to two of its plans", async ({ page, request }) => {
  const name = "it's <img src=x onerror=alert(1)>.c";
  const source = `// <script>alert(1)</script>\n${SCALE}`;
  const answer = await request.post("/api/v1/compare", { data: { name, source, core: CORE, trips: [3, 7, 64] } });
  await expect(answer).toBeOK();
  const { results, choices, core } = await answer.json();
  const worst = [...choices].sort((a, b) => b.llvm_regret - a.llvm_regret)[0];

  await page.goto("/");
  await page.getByLabel("Search").fill("no such kernel");
  await expect(page.getByText("No kernel matches.")).toBeVisible();
  await page.getByLabel("Search").fill("<IMG");
  await page.reload();
  await expect(page.getByLabel("Search")).toHaveValue("<IMG");
  await expect(page.locator(".heatmap tbody th a")).toHaveText([name]);
  await expect(page.locator(".heatmap td b")).toHaveText(`${Math.round(worst.llvm_regret * 100)}%`);
  await expectUsable(page);

  await page.locator(".heatmap td a").press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page.getByText("// <script>alert(1)</script>")).toBeVisible();
  await expect(page.locator(".line.marked")).toContainText("for (int i");
  await expect(page.getByText(core.validation)).toBeVisible();
  await expect(page.locator(".chart svg [aria-label=line] path").first()).toBeAttached();
  await page.getByRole("combobox", { name: "Trip" }).selectOption("7");
  await page.reload();
  const atSeven: { plan: string; cycles: number }[] = results.filter(({ trip }: { trip: string }) => trip === "7");
  const cyclesOf = (plan: string): number => atSeven.find((result) => result.plan === plan)?.cycles ?? NaN;
  const ranked = rowsOf(page, "Ranked plans");
  await expect(ranked).toHaveCount(atSeven.length);
  const shown = (await ranked.locator(".bar").allTextContents()).map(Number.parseFloat).filter(Number.isFinite);
  expect(shown).toEqual([...shown].sort((a, b) => a - b));
  expect(Number(await ranked.filter({ hasText: "LLVM’s pick" }).locator(".bar").textContent())).toBeCloseTo(
    cyclesOf("llvm"),
    0,
  );
  await expectUsable(page);

  await ranked.getByRole("link", { name: "scalar", exact: true }).click();
  await expect(page.locator(".facts dt")).toContainText(["llvm", "scalar"]);
  const totals = (await page.locator(".facts dd").allTextContents()).map(Number.parseFloat);
  expect(totals[0]).toBeCloseTo(cyclesOf("llvm"), 0);
  expect(totals[1]).toBeCloseTo(cyclesOf("scalar"), 0);
  await expect(page.locator(".diff .removed").filter({ hasText: "vmul" }).first()).toBeVisible();
  await expect(rowsOf(page, "Cause").first()).toBeVisible();
  await expect(rowsOf(page, "Port").first()).toBeVisible();
  await expect(page.getByRole("img", { name: /^scalar ran \d+ blocks and [1-9]\d* backward jump/ })).toBeVisible();
  await page.getByRole("region", { name: "scalar" }).getByRole("button", { name: "Copy" }).last().click();
  await expect
    .poll(() => clipboard(page))
    .toContain(`lanecost explain 'it'\\''s <img src=x onerror=alert(1)>.c' --core ${CORE} --function scale`);
  await page.getByLabel("Theme").selectOption("dark");
  await expectUsable(page);

  await page.getByRole("link", { name: "LLVM IR" }).click();
  await page.reload();
  await expect(page.locator(".diff .removed").filter({ hasText: "<4 x i32>" }).first()).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await page.goBack();
  await expect(page.getByRole("columnheader", { name: "Instruction" })).toHaveCount(2);
});

test("a pasted loop shows its errors at their lines, and then its costs", async ({ page, context, refusals }) => {
  refusals.push(422);
  const source = `// 100%41 & more\n${SCALE}`;
  await page.goto(`/try?cores=${CORE}`);
  await page.getByLabel("Source").fill(source.replace("x[i]", "z[i]"));
  await page.getByLabel("Trips").fill("5, 3:9, 40:1");
  await page.getByLabel("Source").press("Control+Enter");
  await expect(page.locator("[data-problem]")).toHaveAttribute("data-problem", /undeclared identifier 'z'/);
  await expect(page.locator("[data-problem] .line")).toHaveAttribute("data-line", "4");
  await expectUsable(page);

  await page.getByLabel("Source").fill(source);
  await page.getByRole("button", { name: "Measure" }).click();
  const trips = ["5", "3:9,40:1"];
  await expect(rowsOf(page, "Best plan by trip").locator("td:first-child")).toHaveText(trips);
  await expect(page.locator("[data-problem]")).toHaveCount(0);
  await expect(page).toHaveURL(/kernel=\w{16}/);

  // Someone who is sent the link sees the same, and has nothing compiled.
  const other = await context.newPage();
  const questions: string[] = [];
  other.on("request", (sent) => questions.push(sent.postData() ?? ""));
  await other.goto(page.url());
  await expect(other.getByLabel("Source")).toHaveValue(source);
  await expect(rowsOf(other, "Best plan by trip").locator("td:first-child")).toHaveText(trips);
  expect(questions.join()).not.toContain("source");
});

test("a file's loops can be chosen, scaled, and reproduced by a pragma", async ({ page, request }) => {
  const core = "cortex-a55";
  const source = `${SCALE}void halve(int n, float *x) {\n  for (int i = 0; i < n; i++) x[i] /= 2;\n}\n`;
  const answer = await request.post("/api/v1/compare", {
    data: { name: "two.c", source, core, trips: [4, 8, 12, 200] },
  });
  const { loops, choices } = await answer.json();
  await page.goto(`/kernel?key=${answer.headers()["lanecost-kernel"]}`);
  await page.getByLabel("Loop", { exact: true }).selectOption("halve at two.c:6");
  await page.getByRole("link", { name: "Relative" }).click();
  await page.reload();
  await expect(page.locator(".line.marked")).toContainText("x[i] /= 2");
  await expect(page.locator(".chart svg")).toContainText("over the fastest plan");

  const plans: { name: string; pragma?: string }[] = loops[1].plans;
  const winner = plans.find(({ pragma }) => pragma);
  const { trip } = choices.find(
    (each: Record<string, string>) => each.function === "halve" && each.best === winner?.name,
  );
  await page.getByRole("combobox", { name: "Trip" }).selectOption(trip);
  await expect(page.locator(".advice")).toContainText(`${winner?.name} is`);
  await page.getByRole("link", { name: "See why" }).click();
  await expect(page.getByRole("group", { name: "Pragma" })).toHaveText(winner?.pragma ?? "a pragma");
});

test("what does not exist is named", async ({ page, refusals }) => {
  refusals.push(404);
  await page.goto("/kernel?key=absent");
  await expect(page.getByRole("alert")).toContainText("absent");
  await page.goto("/nowhere");
  await expect(page.getByRole("heading", { name: "No such page" })).toBeVisible();
});
