// The page in Chromium, on the screen that SCREEN names. `cargo test -- --ignored serve::peers` runs it.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { A_DAYS_WORK, SCREENS, Scene, launch } from "./scene.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

const screen = process.env.SCREEN === "phone" ? SCREENS.phone : SCREENS.desktop;
const browser = await launch();
after(() => browser.close());

/**
 * A test in which Ann is signed in. It fails if the page raises an error or reaches for another host.
 * @param {string} name
 * @param {(page: Page, scene: Scene) => Promise<void>} steps
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
function story(name, steps, options) {
  test(name, async (context) => {
    const scene = new Scene();
    context.after(() => scene.close());
    scene.sh(A_DAYS_WORK);
    await scene.serve();
    const page = await scene.signIn(browser, "ann", { ...screen, timezoneId: "Asia/Tokyo", ...options });
    context.after(() => page.close());
    await steps(page, scene);
    assert.deepEqual(scene.faults, []);
  });
}

/** @param {Page | Locator} within @param {string} name */
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/** @param {Page} page @param {string} title */
const card = (page, title) => page.locator(".card", { hasText: title });

/** @param {Page | Locator} within @param {string | RegExp} text */
const sees = (within, text) => within.getByText(text).first().waitFor();

story("she clears what needs her without leaving the first page", async (page, scene) => {
  const [question, review] = [card(page, "CDN"), card(page, "release notes")];
  await review.getByRole("textbox").fill("Add the upgrade steps");
  await question.getByRole("textbox").fill("Yes, it does");
  await press(question, "Answer");
  await question.waitFor({ state: "detached" });
  await press(review, "Send back");
  await sees(page, "Sent back #2");
  assert.match(scene.sh("claimq log 2"), /sent back by ann.*Add the upgrade steps/);

  scene.sh("as writer done 2");
  await press(review, "Accept");
  await review.waitFor({ state: "detached" });
  await press(card(page, "banner"), "Retry");
  await sees(page, "Retrying #3");
  const own = card(page, "TLS");
  await own.getByText("More").click();
  await own.getByRole("textbox", { name: "Note" }).fill("Ordered");
  await press(own, "Add note");
  await sees(page, "Added a note to #4");
  await press(own, "Mark done");
  await sees(page, "Nothing needs you");
  const statuses = scene.sh("for id in 1 2 3 4; do claimq show $id --field status; done");
  assert.deepEqual(statuses.split("\n"), ["new", "resolved", "new", "resolved"]);
});

story("updates leave a draft, its cursor and its focus alone", async (page, scene) => {
  const box = card(page, "release notes").getByRole("textbox");
  await box.pressSequentially("Add steps");
  await box.press("Control+ArrowLeft");
  scene.sh("as writer add An earlier review --priority urgent --reviewer ann --review; as writer done 5");
  await sees(page, "An earlier review");
  await page.keyboard.type("the ");
  assert.equal(await box.inputValue(), "Add the steps");

  scene.sh("claimq review accept 2 5");
  await card(page, "An earlier review").waitFor({ state: "detached" });
  assert.equal(await box.inputValue(), "Add the steps");
  await press(card(page, "release notes"), "Send back");
  await sees(page.getByRole("alert"), /status is resolved/);
  assert.equal(await box.inputValue(), "Add the steps");
});

story("a reply reaches only the task and the question that it was written for", async (page, scene) => {
  const question = card(page, "CDN");
  await question.getByRole("textbox").fill("Yes");
  scene.sh("claimq answer 1 Go on; as scout start 1; as scout fail 1 --needs-human --reason 'Or delete the database?'");
  await sees(question, "delete the database");
  await press(question, "Answer");
  await sees(page.getByRole("alert"), "has changed meanwhile");
  await question.getByRole("textbox").fill("No");
  await press(question, "Answer");
  await sees(page, "Answered #1");

  await card(page, "release notes").getByRole("textbox").fill("For the notes");
  await page.getByRole("link", { name: "Draft the release notes" }).click();
  await page.waitForURL("/tasks/2");
  scene.sh("as ann add Another --priority urgent --assign writer; as writer done 5");
  await page.goBack();
  assert.equal(await card(page, "Another").getByRole("textbox").inputValue(), "");

  // The next card takes the place of one that is accepted, and so of the second tap.
  await page.exposeFunction("finishAnother", () => scene.sh("claimq review accept 5"));
  const takesTaps = await page.evaluate(async () => {
    const button = /** @type {Element} */ (document.getElementById("to-review-2-accept"));
    const moved = new Promise((resolve) => {
      const look = () => document.getElementById("to-review-5") || resolve(getComputedStyle(button).pointerEvents);
      new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
    });
    await /** @type {any} */ (window).finishAnother();
    return moved;
  });
  assert.equal(takesTaps, "none");
});

story("it says when the server is gone, keeps a draft, and goes on after a restart", async (page, scene) => {
  await page.goto("/tasks/1");
  await page.getByRole("textbox", { name: "Answer" }).fill("No");
  await scene.stop();
  await sees(page, "The server is not answering");
  await press(page, "Answer");
  await sees(page, "What you typed is kept");
  scene.sh("claimq note 1 Meanwhile");
  await scene.serve();
  await sees(page, "Meanwhile");
  assert.equal(await page.locator("#connection").textContent(), "");
  await press(page, "Answer");
  await sees(page, "Answered #1");

  scene.sh("claimq account revoke ann");
  await sees(page, "You are signed out");
});

story("a refused form keeps its text, and an edit overwrites nobody", async (page, scene) => {
  await page.getByRole("link", { name: "New task" }).click();
  await page.getByLabel("Title").fill("Plan the move");
  await page
    .getByLabel("Description")
    .fill("Keep **this** ![a](http://127.0.0.1:1/a.png) <img src=x onerror=alert(1)>");
  await page.getByLabel("Due").fill("2030-02-01T09:00");
  await page.getByLabel("Assignee").fill("wrter");
  await press(page, "Add task");
  await sees(page.getByRole("alert"), "Did you mean writer?");
  await page.locator("#field-assigned_to[aria-invalid]:focus").fill("writer");
  await press(page, "Add task");
  await page.locator(".prose strong", { hasText: "this" }).waitFor();
  await sees(page, "2030-02-01 09:00");
  assert.equal(scene.sh("claimq show 5 --field due_at"), "2030-02-01T00:00:00.000Z");

  await page.getByRole("link", { name: "Edit" }).click();
  await page.getByLabel("Title").fill("My title");
  scene.sh("claimq edit 5 --title 'Their title' --priority urgent");
  await press(page, "Save");
  await sees(page.locator(".callout"), "Their title");
  assert.equal(await page.getByLabel("Title").inputValue(), "My title");
  await press(page, "Save");
  await page.getByRole("heading", { name: "My title" }).waitFor();
  assert.equal(scene.sh("claimq show 5 --field priority"), "urgent");

  await page.getByLabel("Assignee").fill("scout");
  await press(page, "Assign");
  await sees(page, "assigned_to: writer → scout");
  await press(page, "Cancel task");
  await page.getByRole("button", { name: "Reopen" }).waitFor();
});

story("search and filters are kept in the address, and shared by the board", async (page) => {
  await page.goto("/tasks");
  await page.getByLabel("Search tasks").fill("re");
  await page.getByLabel("Priority").selectOption("high");
  await sees(page, "1–1 of 1");
  assert.equal(new URL(page.url()).search, "?q=re&priority=high");
  await page.getByRole("navigation", { name: "View" }).getByRole("link", { name: "Board" }).click();
  await sees(page.getByRole("region", { name: "Review" }), "Draft the release notes");
  assert.equal(await page.locator(".column .row").count(), 1);
  await page.getByLabel("Search tasks").fill("nothing like it");
  await sees(page, "No task matches");
});

story("a command's output comes live, and staff steer from the overview", async (page, scene) => {
  scene.sh("claimq submit --shell 'echo one; until [ -e go ]; do sleep 0.05; done; echo two'");
  await page.goto("/tasks/5");
  await sees(page, "No worker");
  scene.start("work", "--commands", "--drain");
  await sees(page.getByRole("group", { name: "Output" }), "one");
  scene.sh("touch go");
  await sees(page.getByRole("group", { name: "Output" }), "two");

  scene.sh("claimq add Resize hero.png --lane images; claimq start 6");
  scene.sh("claimq fail 6 --permanent --reason 'convert: cannot open hero.png'");
  await page.goto("/overview");
  await press(page, "Pause images");
  await sees(page, "Paused images");
  await page.getByRole("button", { name: "Resume images" }).waitFor();
  await press(page, "Retry 2 tasks");
  await sees(page, "Nothing has failed");
  assert.equal(scene.sh("claimq show 6 --field waiting_on"), '["lane_paused"]');
});

story("the keyboard alone finds a task and answers it", async (page, scene) => {
  await page.keyboard.press("/");
  await page.locator("#search:focus").waitFor();
  await page.keyboard.type("cdn");
  await sees(page, "1–1 of 1");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("k");
  await page.keyboard.press("Enter");
  await page.waitForURL("/tasks/1");
  for (let presses = 0; !(await page.locator("textarea:focus").count()); presses += 1) {
    assert.ok(presses < 20);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.type("no, check it");
  await page.keyboard.press("Control+Enter");
  await sees(page, "Answered #1");
  assert.match(scene.sh("claimq log 1"), /answered by ann.*no, check it/);
  await press(page, "Sign out");
  await sees(page, "Sign in with a link");
});

story(
  "its forms work with no script",
  async (page, scene) => {
    await press(card(page, "release notes"), "Send back");
    await sees(page.getByRole("alert"), "Write what is to change first");
    await press(page, "Accept");
    await page.getByRole("button", { name: "Reopen" }).waitFor();
    assert.equal(scene.sh("claimq show 2 --field status"), "resolved");
  },
  { javaScriptEnabled: false },
);

story("every page fits the screen and passes axe, in light and dark", async (page, scene) => {
  const long = "W".repeat(60);
  scene.sh(`
    claimq add ${long.repeat(3)} --lane ${long} --tag ${long} --assign ann --parent 3 --description '# ${long}'
    claimq submit --blocked-by 4 -- true; claimq submit -- echo ${long.repeat(3)}; claimq work --commands --drain
    claimq schedule add nightly ${long} --cron '30 2 * * *'; claimq note 4 ${long.repeat(3)}
  `);
  const paths = ["/", "/tasks", "/board", "/overview", "/tasks/new", "/tasks/5/edit", "/tasks?q=zz", "/sign-in"];
  for (const path of [...paths, ...[1, 2, 3, 4, 5, 7, 99].map((id) => `/tasks/${id}`)]) {
    await page.goto(path);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), screen.viewport.width, path);
    await page.evaluate(axe.source);
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.emulateMedia({ colorScheme });
      /** @type {import("axe-core").AxeResults} */
      const { violations } = await page.evaluate("axe.run({ preload: false })");
      const found = violations.map((violation) => `${violation.id}: ${violation.nodes[0]?.html}`);
      assert.deepEqual(found, [], `${path} in ${colorScheme}`);
    }
  }
});
