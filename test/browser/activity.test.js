// What counts as use in a page, and the warning before a sleep. playActivity sets the scene.
const assert = require("node:assert/strict");
const { text } = require("node:stream/consumers");
const { test, describe, before } = require("node:test");
const { startApp, file } = require("./activity-app.js");
const { scene, newTab, watch, shows, click, logIn, cue, eventually, look } = require("./stage.js");
const { installWorker } = require("./steps.js");

const { shop, nap } = scene.urls;
let beats;
before(async () => (beats = await startApp(scene.ports.app)));

// lastUse returns what the sidecar of shop tells the controller, with the earliest time that the use can have had.
async function lastUse() {
  const asked = performance.now();
  const { idleFor, lastUse } = await (await fetch(`http://127.0.0.1:${scene.ports.usage}`)).json();
  return { ...lastUse, at: asked - idleFor / 1e6 };
}

// isIgnored waits until a page has sent many heartbeats with no use, for longer than it takes the script to look at its frames.
function isIgnored(url, period = 1200) {
  return eventually(`the traffic of ${url} does not count`, async () => {
    const sent = [...(beats[new URL(url).host] ?? [])];
    const { at } = await lastUse();
    return sent.filter((time) => time > at).length > 5 && sent.at(-1) > at + period;
  });
}

async function counts(kind, what, act, delay = 0) {
  const start = performance.now();
  await act();
  await eventually(`${what} counts`, async () => {
    const use = await lastUse();
    return use.kind === kind && use.user === "ana@example.com" && use.at > start + delay;
  });
}

// seesInput loads a page, and checks that it does not count until a person acts. Playwright's locators and evaluate would pass
// for a user's gesture, so this uses neither.
async function seesInput(tab, url, act = () => tab.keyboard.press("a"), period = undefined) {
  await tab.goto(url);
  await isIgnored(url, period);
  await counts("Input", `input at ${url}`, act);
}

// In Firefox, Playwright also gives each new page a user's gesture, which lasts for five seconds and marks the page's reloads.
const isFirefox = scene.browser === "firefox";

const frame = (script) => `${shop.editor}/frame?${new URLSearchParams({ script })}`;

// The warning takes a while, so it runs beside the rest, in another workspace. Firefox takes keys in only one window at a time.
describe("activity", { concurrency: 2 }, () => {
  test("a page warns before the sleep, and says afterwards how to wake the workspace", { skip: isFirefox }, async (t) => {
    const tab = await newTab(t);
    const log = watch(tab);
    const address = `${nap.editor}/strict?a=b`;
    await logIn(tab, address);
    const [warning, input] = [tab.getByRole("region", { name: "Workspace sleep" }), tab.getByRole("textbox")];
    const warns = () => warning.getByRole("alert").getByText(/seems idle, and may go to sleep (in less than a minute|at any moment)/).waitFor();
    const hasFocus = () => input.evaluate((element) => element === document.activeElement);
    await input.click();
    await tab.evaluate(() => (window.samePage = true));
    await warns();
    await look(tab, "the warning before a sleep");
    assert.equal(await hasFocus(), true);
    await warning.getByRole("button", { name: "Keep awake" }).click();
    await warning.waitFor({ state: "detached" });
    assert.equal(await hasFocus(), true);

    await warns();
    const other = await tab.context().newPage();
    await other.goto(nap.editor);
    await eventually("use in another tab has removed the warning", async () => {
      await other.keyboard.press("a");
      return (await warning.count()) === 0;
    });
    await other.close();

    await cue("sleep");
    await warning.getByText("This workspace does not answer, and may have gone to sleep.").waitFor();
    await look(tab, "the notice after a sleep");
    const [opened] = await Promise.all([tab.context().waitForEvent("page"), click(warning, "Wake it in a new tab")]);
    await cue("await-wake");
    await shows(opened, "nap is starting");
    assert.equal(new URL(opened.url()).searchParams.get("url"), address);
    await warning.getByRole("button", { name: "Dismiss" }).click();
    await warning.waitFor({ state: "detached" });
    assert.equal(await tab.evaluate(() => window.samePage), true);
    assert.deepEqual(log.complaints, []);
  });

  test("input counts, and a page's own traffic does not", async (t) => {
    const tab = await newTab(t);
    const log = watch(tab);
    await logIn(tab, shop.editor);
    const [clickMouse, turnWheel] = [() => tab.mouse.click(300, 300), () => tab.mouse.move(310, 310).then(() => tab.mouse.wheel(0, 50))];

    await t.test("under strict policies, and with a base", async () => {
      await seesInput(tab, `${shop.editor}/strict`);
      await seesInput(tab, `${shop.editor}/nonce`, clickMouse);
      await seesInput(tab, `${shop.editor}/base`, turnWheel);
      assert.deepEqual(log.complaints, []);
    });

    await t.test("in frames of the same origin", async () => {
      await seesInput(tab, frame(`frame.src = "/inner"`), turnWheel);
      await seesInput(tab, frame(`frame.srcdoc = "<input>"; frame.onload = () => frame.focus()`));
      await seesInput(tab, frame(`frame.src = URL.createObjectURL(new Blob(["<p>"], { type: "text/html" }))`), turnWheel);
      await seesInput(tab, frame(`setTimeout(() => (frame.contentDocument.write("<p>Rewritten"), frame.contentDocument.close()), 50)`), turnWheel);
      await seesInput(tab, frame(`parent = parent.appendChild(document.createElement("div")).attachShadow({ mode: "open" })`), clickMouse);
    });

    await t.test("in frames of other origins", async () => {
      await seesInput(tab, frame(`frame.src = "${shop.preview}/inner"; frame.onload = null`), turnWheel);
      const period = isFirefox ? 6500 : undefined;
      await seesInput(tab, frame(`frame.src = "http://127.0.0.1:${scene.ports.app}/inner"`), undefined, period);
      await seesInput(tab, frame(`frame.sandbox = "allow-scripts"; frame.srcdoc = "<input>"`), clickMouse, period);
    });

    await t.test("a page that reloads itself", { skip: isFirefox }, async () => {
      await tab.goto(`${shop.editor}/reloading`);
      await isIgnored(shop.editor, 2500);
    });

    await t.test("where the script cannot run, traffic counts", async () => {
      await counts("Browser", "an endpoint that has opted out", () => tab.goto(shop.plain), 2500);
      assert.equal(await tab.evaluate(() => Symbol.for("workspace-routing.watch") in window), false);
      await counts("Browser", "a WebSocket under a policy in a meta tag", () => tab.goto(`${shop.editor}/meta-policy`), 2500);
    });

    await t.test("pages keep their mode, charset and elements, and downloads their bytes", async () => {
      for (const [path, charset] of [["/latin", "ISO-8859-15"], ["/bom", "UTF-8"]]) {
        await tab.goto(shop.editor + path);
        await shows(tab, "Grüße");
        const facts = await tab.evaluate(() => [document.characterSet, document.compatMode, document.scripts.length, Symbol.for("workspace-routing.watch") in window]);
        assert.deepEqual(facts, [charset, "CSS1Compat", 1, true]);
      }
      await tab.goto(`${shop.editor}/links`);
      for (const link of ["Save", "Export"]) {
        const [download] = await Promise.all([tab.waitForEvent("download"), click(tab, link)]);
        assert.equal(await text(await download.createReadStream()), file);
      }
    });

    await t.test("behind a service worker", async () => {
      await tab.goto(shop.editor);
      await installWorker(tab);
      await seesInput(tab, `${shop.editor}/nonce`);
    });
  });
});
