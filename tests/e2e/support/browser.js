// Debian's Chromium, driven by playwright-core.
import assert from "node:assert/strict";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { defer, run, until } from "./process.js";

export async function startBrowser(t) {
  const found = await run(t, "sh", ["-c", "command -v chromium"]);
  assert.equal(found.code, 0, "chromium is not on PATH");
  const browser = await chromium.launch({ executablePath: found.stdout.trim(), args: ["--disable-gpu"] });
  defer(t, () => browser.close());
  return browser;
}

/** Runs in the page. A toast goes after a few seconds, which a busy machine could miss. */
function rememberToast() {
  new MutationObserver(() => {
    globalThis.lastToast = document.querySelector(".toast")?.textContent ?? globalThis.lastToast;
  }).observe(document, { subtree: true, childList: true, characterData: true });
  document.addEventListener("click", () => delete globalThis.lastToast, true);
}

/** Runs in the page. A link within a sentence may be small, and a checkbox is pressed by its label. */
function smallTargets() {
  const isSmall = ({ width, height }) => Math.min(width, height) < 43.5;
  return [...document.querySelectorAll("a:not(.in-text), button, input, select, textarea, summary")]
    .filter((each) => each.checkVisibility())
    .filter((each) => isSmall((each.type === "checkbox" ? each.labels[0] : each).getBoundingClientRect()))
    .map((each) => each.outerHTML.slice(0, 200));
}

/** A tab on the box's page. The test fails if the page throws, breaks its policy or asks another host for anything. */
export async function openPage(t, browser, box, view = "") {
  const context = await browser.newContext();
  await context.addInitScript(rememberToast);
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);

  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().includes(box.url) || faults.push(request.url()));
  defer(t, async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });

  const tab = new Tab(page, box);
  await tab.visit(view);
  return tab;
}

export const phone = { width: 360, height: 740 };

/** Writes to the collection `noise` until the test ends, since a page can be right on a quiet box alone. */
export function keepWriting(t, box, headers) {
  let going = true;
  const writing = (async () => {
    for (; going; await sleep(100)) await box.post("/v1/records/noise", { at: Date.now() }, headers);
  })();
  defer(t, () => {
    going = false;
    return writing;
  });
}

/** Finds things as a person does, by their words. While a dialog is open, only in that. */
class Tab {
  constructor(page, box) {
    this.page = page;
    this.box = box;
    this.front = page.locator("dialog[open], #page:not(:has(dialog[open]))");
  }

  visit = (view) => this.page.goto(`${this.box.url}/#/${view}`);
  field = (label) => this.front.getByLabel(label, { exact: true });
  row = (text) => this.front.getByRole("row").filter({ hasText: text });
  press = (name, within = this.front) => within.getByRole("button", { name, exact: true }).first().click();
  follow = (name, within = this.front) => within.getByRole("link", { name, exact: true }).first().click();

  /** Waits until the words are on the page, or have been in a toast since the last click. */
  async see(text) {
    const isInToast = (toast) => (text instanceof RegExp ? text.test(toast) : toast.includes(text));
    const lastToast = () => this.page.evaluate(() => globalThis.lastToast ?? "").catch(() => "");
    await until(
      `the words ${text}`,
      async () => (await this.page.getByText(text).first().isVisible()) || isInToast(await lastToast()),
    );
  }

  /** Another tab of the same browser. */
  async another(view) {
    const tab = new Tab(await this.page.context().newPage(), this.box);
    await tab.visit(view);
    return tab;
  }

  /** Waits until the first cells of a table's rows are these. */
  async seeRows(expected, table = this.front.locator("table").last()) {
    const read = () => table.locator("tbody td:first-child").allTextContents();
    await until(`the rows ${expected}`, async () => isDeepStrictEqual(await read(), expected)).catch(async () =>
      assert.deepEqual(await read(), expected),
    );
  }

  async fill(values) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  /** Waits for a dialog that asks `question`, and presses `answer` in it. */
  async answer(question, answer) {
    const dialog = this.page.getByRole("dialog", { name: question, exact: true });
    await this.press(answer, dialog);
    await dialog.waitFor({ state: "detached" });
  }

  /** Leaves a form that was typed in. */
  async abandonForm() {
    await this.follow("Cancel");
    await this.answer("Leave without saving?", "Leave");
    await this.page.locator("form.form").waitFor({ state: "detached" });
  }

  /** Waits until the field is marked as wrong, and gives the words beside it. */
  async errorOf(label) {
    const id = await this.field(label)
      .and(this.page.locator("[aria-invalid=true]:focus"))
      .getAttribute("aria-describedby");
    return this.page.locator(`[id="${id}"]`).textContent();
  }

  /**
   * On a desktop in the light scheme, and on a phone in the dark one. If `SCREENSHOTS` names a folder, also in the other
   * two ways, and a picture of each goes there under `name`.
   */
  async assertAccessibleEverywhere(name) {
    const desktop = this.page.viewportSize();
    const folder = name && process.env.SCREENSHOTS;
    const looks = [
      [desktop, "light"],
      [phone, "dark"],
      ...(folder
        ? [
            [phone, "light"],
            [desktop, "dark"],
          ]
        : []),
    ];
    for (const [size, colorScheme] of looks) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.setViewportSize(size);
      await this.assertAccessible();
      if (size === phone) assert.deepEqual(await this.page.evaluate(smallTargets), [], this.page.url());
      if (!folder) continue;
      const fullPage = (await this.page.getByRole("dialog").count()) === 0;
      await this.page.screenshot({ path: path.join(folder, `${name}-${size.width}-${colorScheme}.png`), fullPage });
    }
    await this.page.emulateMedia({ colorScheme: "light" });
    await this.page.setViewportSize(desktop);
  }

  /** Fails on anything that axe-core calls serious or critical, and on a view that scrolls sideways. */
  async assertAccessible() {
    if (await this.page.evaluate(() => !globalThis.axe)) await this.page.evaluate(axe.source);
    const found = await this.page.evaluate(async () => {
      const { violations } = await globalThis.axe.run({ preload: false, resultTypes: ["violations"] });
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const faults = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
      return document.documentElement.scrollWidth > innerWidth ? [...faults, "wider than the window"] : faults;
    });
    assert.deepEqual(found, [], this.page.url());
  }
}
