// Drives the admin page in Chromium. ../browser.rs starts the server and runs this.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { ADMIN_LINK = "", ADMIN_CONFIG = "", CHROMIUM, SCREENSHOTS } = process.env;
const [address, token] = ADMIN_LINK.split("#token=");
const browser = await chromium.launch({
  executablePath: CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * A test in a new tab. It also fails if the page throws, breaks its policy, opens an alert or
 * asks for anything from elsewhere.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} steps
 */
function scenario(name, steps) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 760 }, locale: "en-US" });
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => {
      faults.push(`alert: ${dialog.message()}`);
      dialog.dismiss();
    });
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(address).origin) faults.push(request.url());
    });
    await page.goto(ADMIN_LINK);
    await page.getByRole("rowheader", { name: "docs" }).waitFor();
    await steps(page);
    await page.close();
    assert.deepEqual(faults, []);
  });
}

/**
 * Waits for `text` to be visible.
 * @param {Page} page
 * @param {string | RegExp} text
 */
function shows(page, text) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

/**
 * @param {Page} page
 * @param {string} uri
 */
async function read(page, uri) {
  await page.getByRole("link", { name: "Resources" }).click();
  await page.getByLabel("URI", { exact: true }).fill(uri);
  const replied = page.waitForResponse("**/api/read");
  await page.keyboard.press("Enter");
  await replied;
  await page.locator("#read-result:not([aria-busy])").waitFor({ state: "attached" });
}

/**
 * Checks what is on the screen against WCAG, contrast included, in light and dark.
 * @param {Page} page
 * @param {string} name
 */
async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    if (SCREENSHOTS) {
      await page.screenshot({
        path: `${SCREENSHOTS}/${name}-${colorScheme}.png`,
        caret: "initial",
      });
    }
    const { violations } = await page.evaluate(() =>
      axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"], preload: false }),
    );
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    assert.deepEqual(found, [], `${name} in ${colorScheme}`);
  }
}

scenario("the token leaves the address bar, and is asked for once it is gone", async (page) => {
  assert.equal(page.url(), address);
  await page.reload();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Admin token").fill("a-wrong-token");
  await page.keyboard.press("Enter");
  await shows(page, "not this server’s admin token");
  await inspect(page, "sign-in");
  await page.getByLabel("Admin token").fill(token);
  await page.keyboard.press("Enter");
  await shows(page, "builtin:files");
});

scenario("plugins show their state, digest, grants, reads and log", async (page) => {
  await shows(page, "folder docs as /docs");
  await shows(page, /^[0-9a-f]{64}$/);
  await shows(page, /\d+ hit · \d+ miss/);
  await shows(page, "denied the read");
  await inspect(page, "plugins");
  await page.getByRole("button", { name: "wiki" }).click();
  await shows(page, "wiki.wasm does not exist");
  await inspect(page, "failed");

  await page.waitForResponse("**/api/status");
  assert.equal(await page.locator(":focus").textContent(), "wiki", "a refresh keeps the focus");
  await page.setViewportSize({ width: 390, height: 760 });
  await inspect(page, "phone");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});

scenario("a plugin is enabled by keyboard, after its grants are shown", async (page) => {
  const original = readFileSync(ADMIN_CONFIG, "utf8");
  const row = page.getByRole("row", { name: /^hello/ });
  await row.getByRole("switch").press("Space");
  await page.getByRole("dialog").getByText("variable GREETING").waitFor();
  await inspect(page, "enable");
  await page.keyboard.press("Escape");
  assert.equal(readFileSync(ADMIN_CONFIG, "utf8"), original);

  for (const key of ["Space", "Tab", "Enter"]) await page.keyboard.press(key);
  await row.getByText("Serving").waitFor();
  assert.equal(readFileSync(ADMIN_CONFIG, "utf8"), original.replace("false #", "true #"));
  for (const key of ["Space", "Tab", "Enter"]) await page.keyboard.press(key);
  await row.getByText("Not enabled").waitFor();
});

scenario("a resource is found by keyboard, explained and invalidated", async (page) => {
  await page.keyboard.press("/");
  await shows(page, "file:///docs/welcome.md");
  await page.keyboard.type("prices");
  await page.locator("#found-resources li:only-child").getByText("prices.json").first().waitFor();
  await page.locator("#found-templates").getByText("None.").waitFor();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await shows(page, "a miss");
  await shows(page, '"id": 9007199254740993,');
  await shows(page, /\/.*\/docs\/prices\.json$/);
  await page.keyboard.press("Enter");
  await shows(page, "a hit");
  await page.getByLabel("Search").fill("");
  await shows(page, "file:///docs/welcome.md");
  await inspect(page, "resources");

  await page.getByRole("button", { name: "Invalidate plugin:docs" }).click();
  await shows(page, "Invalidated plugin:docs.");
  await read(page, "file:///docs/prices.json");
  await shows(page, "a miss");
  await page.getByRole("link", { name: "Invalidate" }).click();
  await page.getByLabel("Tags").fill("plugin:docs\n\nnode:42");
  await page.getByRole("button", { name: "Invalidate" }).click();
  await shows(page, "Invalidated 2 tags.");
  await inspect(page, "invalidate");
  await read(page, "file:///docs/prices.json");
  await shows(page, "a miss");
});

scenario("a template is filled in with completion", async (page) => {
  await page.keyboard.press("/");
  await page.getByRole("button", { name: "file:///docs/{+path}" }).click();
  await page.keyboard.type("wel");
  await page.locator('option:only-child[value="welcome.md"]').waitFor({ state: "attached" });
  await page.keyboard.type("come.md\n");
  await shows(page, "# Welcome");
  await inspect(page, "template");
});

scenario("reads are made as the chosen account", async (page) => {
  await read(page, "crm://say/staff-only");
  await shows(page, "denied the read");
  await page.getByLabel("As account").selectOption("ada (staff)");
  await shows(page, "Allowed for ada");
  await page.getByRole("button", { name: "Other…" }).click();
  await page.getByLabel("Id", { exact: true }).fill("visitor");
  await page.getByLabel("Roles").fill("guest, staff");
  await page.getByLabel("Claims").fill('{"team": "red"}');
  await page.keyboard.press("Enter");
  await shows(page, "Allowed for visitor");
  await read(page, "crm://claim/team");
  await shows(page, 'claim("team") is "red"');
});

scenario("a provider's markup is shown, and never runs", async (page) => {
  await page.getByRole("button", { name: "crm" }).click();
  await shows(page, "<img src=x onerror=alert(1)>");
  await page.keyboard.press("/");
  await shows(page, "<script>alert(2)</script>");
  await read(page, "file:///docs/page.html");
  await shows(page, "<script>alert(3)</script>");
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Save" }).click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /^<h1>Hi/);
  for (const [name, width] of Object.entries({ "logo.svg": 120, "dot.png": 1 })) {
    await read(page, `file:///docs/${name}`);
    const drawn = await page.locator("img.preview").evaluate(async (image) => {
      if (!(image instanceof HTMLImageElement)) return 0;
      await image.decode();
      return image.naturalWidth;
    });
    assert.equal(drawn, width);
  }
  assert.equal(await page.locator("main :is(script, svg, iframe, [onerror])").count(), 0);
});

scenario("the chosen theme wins over the system's, and is remembered", async (page) => {
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.getByLabel("Theme").selectOption("Dark");
  await page.reload();
  assert.notEqual(await ground(), light);
});
