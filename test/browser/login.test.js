// The login as a person meets it. TestBrowser sets the scene.
const assert = require("node:assert/strict");
const { test, before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, patience, newTab, watch, shows, click, open, addFrame, fillForm, logIn, loseSession, cue, eventually, look } = require("./stage.js");
const { ana, hello, atForm, isAt, followLink, ask, openSocket } = require("./steps.js");

const { shop, blog, growing, outside } = scene.urls;

let seen;
before(async () => {
  seen = await startApp(scene.ports.app);
});

// scenario runs a test in a new profile. No page may break its content security policy or throw, and the app never sees a stranger.
function scenario(name, run, options) {
  // The limit is for scripts in a page, which Playwright waits for without one.
  test(name, { timeout: 3 * patience }, async (t) => {
    const tab = await newTab(t, { viewport: { width: 800, height: 520 }, ...options });
    const log = watch(tab);
    seen.length = 0;
    await run(tab, log);
    assert.deepEqual(log.complaints, []);
    assert.deepEqual(seen.filter((request) => request.origin !== outside.web && request.headers["x-forwarded-email"] !== ana), []);
  });
}

scenario("this browser blocks third-party cookies, and the provider refuses frames", async (tab) => {
  const cookiesAt = (url) => seen.find((request) => request.origin + request.url === url).headers.cookie;
  await tab.goto(outside.web);
  await tab.evaluate(() => (document.cookie = "probe=1; Secure; SameSite=None"));
  await addFrame(tab, `${outside.web}/first-party`);
  assert.equal(cookiesAt(`${outside.web}/first-party`), "probe=1");

  await logIn(tab, shop.editor);
  await addFrame(tab, `${outside.web}/framed`);
  await ask(tab, `${outside.web}/fetched`);
  assert.deepEqual([cookiesAt(`${outside.web}/framed`), cookiesAt(`${outside.web}/fetched`)], [undefined, undefined]);
  assert.equal((await fetch(`${scene.issuer}/auth`)).headers.get("X-Frame-Options"), "DENY");
});

scenario("the owner lands at their URL, with its fragment", async (tab) => {
  const url = `${shop.editor}/deep/link?a=b%20c#top`;
  await logIn(tab, url);
  await isAt(tab, url);
  assert.deepEqual(seen.map(({ url, headers }) => [url, headers["x-forwarded-email"], headers.cookie]), [["/deep/link?a=b%20c", ana, undefined]]);
});

scenario("a long URL is kept through the login, or a page says that it is not", async (tab) => {
  // The semicolon is in the path, since Traefik turns one in a query into an ampersand.
  const url = `${shop.editor}/deep;v=1?${"a=b,c,d\\&".repeat(280)}#top`;
  await logIn(tab, url);
  await isAt(tab, url);

  await loseSession(tab, shop.editor);
  const tooLong = `${shop.editor}/deep?${"x".repeat(3000)}`;
  await open(tab, tooLong);
  await shows(tab, "Open your link again");
  await open(tab, tooLong);
  await isAt(tab, tooLong);
});

scenario("a stranger is refused, and switches account", async (tab, log) => {
  const url = `${shop.editor}/deep?a=b#top`;
  await open(tab, url);
  await fillForm(tab, "eve");
  await shows(tab, "You have no access");
  assert.match(await tab.innerText("main"), /eve@example\.com/);
  assert.equal(await tab.getByRole("link", { name: "Get help" }).getAttribute("href"), scene.supportURL);
  assert.deepEqual(log.requests.filter((asked) => asked.startsWith(shop.editor)), [`${shop.editor}/deep?a=b`]);
  await look(tab, "no access");

  await click(tab, "Switch account");
  await fillForm(tab, "ana");
  await isAt(tab, url);
});

scenario("the editor frames a preview that was never opened, or has lost its session", async (tab) => {
  await logIn(tab, shop.editor);
  await shows(await addFrame(tab, shop.preview), hello);
  await loseSession(tab, shop.preview);
  const frame = await addFrame(tab, `${shop.preview}/page#top`);
  await isAt(frame, `${shop.preview}/page#top`);
});

scenario("a page fetches from, posts to and opens a WebSocket to an API that was never opened", async (tab) => {
  await logIn(tab, shop.editor);
  assert.equal(await ask(tab, `${shop.api}/user`), `200 ${ana}`);

  const network = await tab.context().newCDPSession(tab);
  const preflights = [];
  network.on("Network.responseReceived", ({ type, response }) => type === "Preflight" && preflights.push(response.status));
  await network.send("Network.enable");
  assert.equal(await ask(tab, shop.api, { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"a":1}' }), '200 {"a":1}');
  await eventually("the browser reports its preflight", () => preflights.length > 0);
  assert.deepEqual(preflights, [204]);

  await openSocket(tab, `${shop.api}/socket`);
  assert.deepEqual(seen.filter(({ origin }) => origin === shop.api).map(({ method, url }) => `${method} ${url}`), ["GET /user", "POST /", "GET /socket"]);
});

scenario("a second workspace needs no trip to the provider, and Back returns from it", async (tab, log) => {
  await logIn(tab, shop.editor);
  log.requests.length = 0;
  await followLink(tab, `${blog.editor}/post#top`);
  await isAt(tab, `${blog.editor}/post#top`);
  assert.deepEqual(log.requests.filter((url) => url.startsWith(scene.issuer)), []);
  await tab.goBack();
  await isAt(tab, `${shop.editor}/`);
});

scenario("Back leaves the provider's form, and after a login no step of ours is a dead end", async (tab, log) => {
  const url = `${shop.editor}/page?a=b`;
  await tab.goto(outside.web);
  await followLink(tab, url);
  await atForm(tab);
  await tab.goBack();
  await shows(tab, "Hello, nobody");
  await tab.goForward();
  await fillForm(tab, "ana");
  await isAt(tab, url);

  const { entries } = await (await tab.context().newCDPSession(tab)).send("Page.getNavigationHistory");
  assert.deepEqual(entries.map((entry) => entry.url).filter((at) => !at.startsWith(scene.issuer)), ["about:blank", `${outside.web}/`, url]);
  // What the provider shows for a form that has been sent is its own affair.
  await tab.goBack();
  assert.equal(new URL(tab.url()).origin, scene.issuer);
  await tab.goForward();
  await isAt(tab, url);

  // Other providers answer Back by sending the browser to one of these again.
  const steps = log.requests.filter((asked) => asked.startsWith(scene.loginURL) || asked.startsWith(`${shop.editor}/.workspace-routing/callback`));
  assert.deepEqual(steps.map((step) => new URL(step).pathname), ["/start", "/callback", "/start", "/.workspace-routing/callback"]);
  for (const step of steps) {
    await open(tab, step);
    await isAt(tab, url);
  }
});

scenario("twelve tabs wait at the provider's form, and each ends at its URL", async (first) => {
  const tabs = new Map();
  for (let i = 0; i < 12; i++) tabs.set(`${shop.editor}/tab/${i}#${i}`, i === 0 ? first : await first.context().newPage());
  await Promise.all([...tabs].map(([url, tab]) => open(tab, url).then(() => atForm(tab))));
  for (const [url, tab] of tabs) {
    await fillForm(tab, "ana", { consent: tab === first });
    await isAt(tab, url);
  }
});

scenario("a form that was left too long ends at its URL through one link", async (tab) => {
  const url = `${shop.editor}/page?a=b#top`;
  await open(tab, url);
  await atForm(tab);
  await tab.context().clearCookies({ name: /^__Host-workspace-routing-/ });
  await fillForm(tab, "ana");
  await shows(tab, "This login has expired");
  await look(tab, "expired");
  await click(tab, "Try again");
  await isAt(tab, url);
});

scenario("without scripts, links lead in and out", async (tab) => {
  await open(tab, `${shop.editor}/page`);
  await shows(tab, "Logging you in");
  await look(tab, "leaving");
  await click(tab, "Continue");
  await fillForm(tab, "ana");
  await shows(tab, "Opening the workspace");
  await look(tab, "arriving");
  await click(tab, "Continue");
  await isAt(tab, `${shop.editor}/page`);

  await open(tab, scene.loginURL);
  await shows(tab, "My workspaces");
  await tab.getByRole("button", { name: "Sign out" }).click();
  await shows(tab, "You are signed out of the login service");
  await look(tab, "signed out without scripts");
  await tab.getByRole("link", { name: "/shop" }).click();
  await shows(tab, "You are signed out of this workspace");
  await look(tab, "signed out of one");
  await open(tab, shop.editor);
  await shows(tab, "Logging you in");
}, { javaScriptEnabled: false });

scenario("the page for an app that does not answer names the port and goes on by itself, in a tab and in a frame", async (tab) => {
  await logIn(tab, `${shop.late}/page#top`);
  const editor = await tab.context().newPage();
  await editor.goto(shop.editor);
  const frame = await addFrame(editor, `${shop.late}/page#top`);
  for (const where of [tab, frame]) {
    await shows(where, "The app does not answer");
    assert.match(await where.innerText("main"), new RegExp(`port ${scene.ports.late}\\b`));
  }
  await look(tab, "no app");
  await startApp(scene.ports.late);
  for (const where of [tab, frame]) await isAt(where, `${shop.late}/page#top`);
});

scenario("the editor frames endpoints that were added after the login", async (tab) => {
  await logIn(tab, growing.editor);
  const { first } = (await cue("add-first")).growing;

  // The controller cannot reach the sidecar, and the login service gets no cookie in a frame.
  const early = await addFrame(tab, `${first}/page`);
  await shows(early, "You are not logged in");
  const [opened] = await Promise.all([tab.context().waitForEvent("page"), click(early, "Log in")]);
  await isAt(opened, `${first}/page`);
  await shows(await addFrame(tab, first), hello);

  const { second, third } = (await cue("add-more-with-policy")).growing;
  await shows(await addFrame(tab, second), hello);

  // A fetch cannot log in, so the next page load does that for it.
  assert.match(await ask(tab, `${third}/user`), /^401 /);
  await open(tab, `${growing.editor}/next#top`);
  await isAt(tab, `${growing.editor}/next#top`);
  assert.equal(await ask(tab, `${third}/user`), `200 ${ana}`);
});
