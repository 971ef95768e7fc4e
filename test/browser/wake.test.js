// Starting, stopping and waking a workspace, with the catch-all. TestBrowserWake sets the scene.
const assert = require("node:assert/strict");
const { startApp } = require("./app.js");
const { scene, shows, open, fillForm, cue, look } = require("./stage.js");
const { followLink } = require("./steps.js");
const { home, manage, bookmark, scenario, button, card, loads, visit } = require("./people.js");

const { editor, preview } = scene.urls.shop;
const rest = "/deep/a%2Fb?c=d%20e#part";
const app = startApp(scene.ports.app);
// Each browser has people of its own, because the provider asks a person for consent only once.
const [owner, member, guest, stranger] = ["uma", "max", "gil", "sid"].map((name) => `${name}-${scene.browser}`);

// arrives has the pod start, and checks that the waiting page leads to the exact URL.
async function arrives(tab, url, heading) {
  await shows(tab, "shop is starting");
  await cue("run-pod");
  await shows(tab, heading);
  assert.equal(tab.url(), url);
}

// clickOn follows a link as a person does, from another site.
async function clickOn(tab, url) {
  await open(tab, `${scene.issuer}/nothing`);
  await followLink(tab, url);
}

// settles waits until a waiting page has asked for the state twice without reloading itself. It makes no call into the page.
async function settles(tab) {
  for (let polls = 0; polls < 2; ) {
    const response = await tab.waitForResponse((response) => response.url().startsWith(`${home}wait`));
    polls = response.request().isNavigationRequest() ? 0 : polls + 1;
  }
}

scenario("nothing but a person's own navigation wakes it", async (as) => {
  await app;
  const [waiting, other] = [await as(owner), await as(stranger)];
  const [reloading, list] = [await waiting.context().newPage(), await waiting.context().newPage()];
  await visit(waiting, `${home}wait/${scene.namespace}/shop/late`, "late of shop does not answer");
  // Playwright's calls into a page count as a person's input for 5 s, so none is made until both pages have reloaded themselves.
  await visit(reloading, `${editor}/reloads-itself`, `Hello, ${owner}@example.com`);
  await reloading.waitForEvent("console", (message) => message.text() === "left alone");
  const isWaitingPage = async (response) => response.request().isNavigationRequest() && /<h1>shop is (asleep|starting)/.test(await response.text().catch(() => ""));
  await Promise.all([reloading.waitForResponse(isWaitingPage), waiting.waitForResponse(isWaitingPage), cue("sleep")]);
  await Promise.all([settles(waiting), settles(reloading)]);
  await Promise.all([shows(waiting, "shop is asleep"), shows(reloading, "shop is asleep")]);
  assert.doesNotMatch(await waiting.innerText("#text"), /UTC/);
  await look(waiting, "asleep");

  await clickOn(other, editor);
  await shows(other, "There is nothing here for you");
  await visit(list, home, "My workspaces");
  await list.evaluate(async (url) => {
    await Promise.all([fetch(url), fetch(url, { method: "HEAD" }), fetch(url, { headers: { Accept: "text/html" } })]);
  }, bookmark("shop"));
  await loads(list, () => list.reload());
  assert.match(await card(list, "shop").innerText(), /Asleep.*It went to sleep at/s);
  await look(list, "home with a workspace that is asleep");

  await button(reloading, "Wake it").click();
  await arrives(reloading, `${editor}/reloads-itself`, `Hello, ${owner}@example.com`);
});

scenario("a bookmark and the workspace's own URL wake it", async (as) => {
  const tab = await as(owner);
  for (const url of [bookmark(`shop/preview${rest}`), preview + rest]) {
    await cue("sleep");
    await clickOn(tab, url);
    await arrives(tab, preview + rest, `Hello, ${owner}@example.com`);
  }
});

scenario("they wake it with a login on the way", async (as) => {
  for (const [url, person] of [[bookmark(`shop/preview${rest}`), member], [preview + rest, guest]]) {
    const [tab] = await Promise.all([as(), cue("sleep")]);
    await clickOn(tab, url);
    await fillForm(tab, person);
    await arrives(tab, preview + rest, `Hello, ${person}@example.com`);
  }
});

scenario("a link wakes it, with no login", async (as) => {
  const [tab] = await Promise.all([as(), cue("sleep")]);
  await clickOn(tab, `${preview}/.workspace-routing/link?token=${scene.browser}&return=/page`);
  await arrives(tab, `${preview}/page`, "Hello, nobody");
});

scenario("OpenShift's error page passes on a visit, and not a reload", async (as) => {
  const tab = await as(owner);
  await visit(tab, `${preview}/page`, `Hello, ${owner}@example.com`);
  await cue("sleep-behind-error-page");
  await tab.evaluate(() => location.reload());
  await shows(tab, "shop is asleep");
  await clickOn(tab, preview + rest);
  await arrives(tab, preview + rest, `Hello, ${owner}@example.com`);
  await cue("restore-catch-all");
});

// The buttons depend on no header, so one browser is enough.
if (scene.browser === "chromium") scenario("the buttons hold, stop and start it", async (as) => {
  const tab = await as(owner);
  await visit(tab, home, "My workspaces");
  const shop = card(tab, "shop");
  await shop.getByText("It sleeps after 1 hour without use").waitFor();
  await shop.getByRole("combobox").selectOption({ label: "8 hours" });
  await button(shop, "Keep awake: shop").click();
  await tab.getByText(`as ${owner}@example.com has asked`).waitFor();
  assert.equal(tab.url(), manage("shop"));
  await look(tab, "a workspace with a hold");
  await loads(tab, () => button(tab, "End the hold of shop").click());
  assert.doesNotMatch(await tab.innerText("main"), /kept awake/);

  await button(tab, "Stop shop").click();
  await shows(tab, "Stop shop?");
  await look(tab, "confirming a stop");
  await button(tab, "Stop it").click();
  await tab.getByText(`It was stopped by ${owner}@example.com`).waitFor();
  await cue("end-pod");
  await clickOn(tab, editor);
  await shows(tab, "shop is stopped");
  await button(tab, "Start it").waitFor();

  await visit(tab, home, "My workspaces");
  await look(tab, "home with a stopped workspace");
  await button(shop, "Start shop").click();
  await arrives(tab, `${editor}/`, `Hello, ${owner}@example.com`);
});
