// The login through OpenShift's OAuth server, as a person meets it. TestBrowserOpenShift sets the scene.
const assert = require("node:assert/strict");
const { test, before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, patience, newTab, watch, shows, click, open, look } = require("./stage.js");
const { ask, openSocket, signOut } = require("./steps.js");

const { editor } = scene.urls.shop;
before(() => startApp(scene.ports.app));

// The stand-in for the OAuth server has a certificate of its own.
function scenario(name, run) {
  test(name, { timeout: 3 * patience }, async (t) => {
    const tab = await newTab(t, { viewport: { width: 800, height: 520 }, ignoreHTTPSErrors: true });
    const log = watch(tab);
    await run(tab, log);
    assert.deepEqual(log.complaints, []);
    assert.deepEqual(log.requests.filter((url) => url.startsWith(scene.issuer) && /prompt=|\/logout/.test(url)), []);
  });
}

const press = (tab, name) => tab.getByRole("button", { name }).click();
const labels = (tab) => tab.locator("main .actions").locator("a, button").allInnerTexts();

// enter gets through the password form, and through the consent page if it is the person's first login.
async function enter(tab, name, { consent = true } = {}) {
  await tab.getByLabel("Username").fill(name);
  await press(tab, "Log in");
  if (consent) await press(tab, "Allow selected permissions");
}

async function isAt(tab, url, name) {
  await tab.waitForURL(({ href }) => href === new URL(url).href);
  assert.equal(await ask(tab, "/name"), `200 ${name}`);
}

scenario("the owner refuses their consent, gives it, and lands at their URL", async (tab) => {
  const url = `${editor}/deep?a=b#top`;
  await open(tab, url);
  await enter(tab, "ana", { consent: false });
  await press(tab, "Deny");
  await shows(tab, "The login needs your consent");
  assert.deepEqual(await labels(tab), ["Try again"]);
  await look(tab, "consent refused");
  await click(tab, "Try again");
  await press(tab, "Allow selected permissions");
  await isAt(tab, url, "ana");
});

scenario("a stranger switches to a member of the group, who signs out", async (tab) => {
  await open(tab, editor);
  await enter(tab, "eve");
  await shows(tab, "You have no access");
  await click(tab, "Switch account");
  await enter(tab, "bo");
  await isAt(tab, editor, "bo");

  await open(tab, `${editor}/.workspace-routing/logout`);
  await signOut(tab);
  assert.deepEqual(await labels(tab), ["Log in again"]);
  await click(tab, "Log in again");
  await shows(tab, "Log in to your account");
});

scenario("a person whom OpenShift does not ask again is told how to get another account", async (tab) => {
  await open(tab, editor);
  await enter(tab, "kube:admin");
  await click(tab, "Switch account");
  await shows(tab, "Your account has not changed");
  assert.match(await tab.innerText("main"), /kube:admin again[^]*private window/);
  await look(tab, "same account");
  await click(tab, "Continue");
  await shows(tab, "You have no access");
});

scenario("a page load with an ageing session asks for no password, and leaves a socket open", async (tab, log) => {
  await tab.context().addCookies([{ name: "__Host-workspace-routing-session", value: scene.ageingSession, url: editor, secure: true }]);
  await tab.goto(`${editor}/.workspace-routing/check`);
  const socket = await openSocket(tab, editor.replace("https:", "wss:"));
  const other = await tab.context().newPage();
  await open(other, `${editor}/work#top`);
  await other.getByRole("heading", { name: /^Hello/ }).waitFor();
  await isAt(other, `${editor}/work#top`, "ana");
  assert.ok(log.requests.some((url) => url.includes("prompt=renew")), "no renewal was tried");
  assert.deepEqual(log.requests.filter((url) => url.startsWith(scene.issuer)), []);
  assert.equal(await socket.evaluate((s) => s.readyState === s.OPEN), true);
});
