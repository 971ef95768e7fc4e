// Who stays out: other sites' pages, and a browser that has signed out. Browsers differ here, so this runs in Chromium and in Firefox.
const assert = require("node:assert/strict");
const { test, before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, patience, newTab, watch, shows, click, open, addFrame, fillForm, logIn, loseSession, eventually, screenshot, look } = require("./stage.js");
const { ana, hello, atForm, isAt, followLink, ask, openSocket, installWorker, signOut } = require("./steps.js");

const { shop, blog, diary, outside } = scene.urls;
const [blocked, signedOut] = ["This request was blocked", "You are signed out"];

let seen;
before(async () => {
  seen = await startApp(scene.ports.app);
});

// scenario runs a test in a new profile. No page may throw or break its content security policy, and the app sees only each workspace's owner.
function scenario(name, run) {
  test(`${scene.browser}: ${name}`, { timeout: 3 * patience }, async (t) => {
    const tab = await newTab(t, { viewport: { width: 800, height: 520 } });
    const log = watch(tab, { requests: [], complaints: [], refusedFrames: [] });
    seen.length = 0;
    await run(tab, log);
    // Firefox sometimes reports a refused frame twice.
    assert.deepEqual(log.complaints.filter((complaint) => !log.refusedFrames.includes(complaint)), []);
    const owners = { [outside.web]: undefined, [diary.editor]: "eve@example.com" };
    assert.deepEqual(seen.filter(({ origin, headers }) => headers["x-forwarded-email"] !== (origin in owners ? owners[origin] : ana)), []);
  });
}

async function visit(tab, url, heading = hello) {
  await open(tab, url);
  await shows(tab, heading);
  return tab;
}

const inNewTab = async (tab, url, heading) => visit(await tab.context().newPage(), url, heading);
const postsSeen = () => seen.filter(({ method }) => method === "POST").map(({ url }) => url);
const hideReferrer = (tab) => tab.evaluate(() => document.head.append(Object.assign(document.createElement("meta"), { name: "referrer", content: "no-referrer" })));

async function postForm(tab, action, heading) {
  await tab.evaluate((action) => document.body.appendChild(Object.assign(document.createElement("form"), { action, method: "post" })).submit(), action);
  await tab.waitForURL(action);
  await shows(tab, heading);
}

// canFrame reports whether a page of the app runs in a frame.
function canFrame(tab, src) {
  return tab.evaluate((src) => new Promise((resolve) => {
    const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
    // The app's page has a frame of its own, and any origin may count those.
    frame.onload = () => resolve(frame.contentWindow.length === 1);
  }), src);
}

async function refusesFrame(tab, log, src) {
  assert.equal(await canFrame(tab, src), false, `${tab.url()} frames ${src}`);
  await eventually("the browser reports the frame", () => log.complaints.length > 0);
  log.refusedFrames.push(log.complaints.pop());
  assert.match(log.refusedFrames.at(-1), /frame-ancestors/);
}

scenario("another workspace's page cannot frame, post to or open a WebSocket to this one", async (tab, log) => {
  await logIn(tab, shop.api);
  await visit(tab, blog.editor);
  seen.length = 0;
  await refusesFrame(tab, log, `${shop.api}/nested`);
  const failed = /Failed to fetch|NetworkError/;
  await assert.rejects(ask(tab, shop.api, { method: "POST", body: "plain" }), failed);
  await assert.rejects(ask(tab, shop.api, { method: "POST", headers: { "Content-Type": "application/json" }, body: "{}" }), failed);
  await assert.rejects(openSocket(tab, shop.api), /no WebSocket/);
  await postForm(tab, `${shop.api}/form`, blocked);
  assert.deepEqual(seen, []);
  await look(tab, "blocked");
});

// Each worker has a list of whether the other page hides its referrer.
for (const [worker, hidings] of [["worker", [false, true]], ["rebuilding-worker", [false]], ["preloading-worker", [true]]]) {
  scenario(`behind ${worker}.js, another workspace's page can link to the app, but can neither post to it nor frame it`, async (tab, log) => {
    await logIn(tab, shop.preview);
    await installWorker(tab, `/${worker}.js`);
    for (const hidden of hidings) {
      await visit(tab, blog.editor);
      if (hidden) await hideReferrer(tab);
      await refusesFrame(tab, log, `${shop.preview}/nested`);
      await postForm(tab, `${shop.preview}/form`, blocked);

      await visit(tab, blog.editor);
      if (hidden) await hideReferrer(tab);
      await followLink(tab, `${shop.preview}/linked`);
      await isAt(tab, `${shop.preview}/linked`);
    }
    assert.deepEqual(postsSeen(), []);
    const viaWorker = ({ headers }) => headers["sec-fetch-dest"] === "empty" || "service-worker-navigation-preload" in headers;
    assert.deepEqual(seen.filter(({ url }) => url === "/linked").map(viaWorker), hidings.map(() => true));

    assert.equal(await ask(tab, "/echo", { method: "POST", body: "own" }), "200 own");
    await visit(tab, shop.editor);
    assert.equal(await canFrame(tab, `${shop.preview}/nested`), true);
  });
}

scenario("behind a service worker, the workspace's own forms work, even with a no-referrer header, and so do other sites' links", async (tab, log) => {
  await logIn(tab, shop.preview);
  await installWorker(tab);
  for (const [from, path] of [[shop.preview, "/form-own"], [`${shop.preview}/no-referrer`, "/form-no-referrer"], [shop.editor, "/form-sibling"]]) {
    await visit(tab, from);
    await postForm(tab, shop.preview + path, hello);
  }
  assert.deepEqual(postsSeen(), ["/form-own", "/form-no-referrer", "/form-sibling"]);

  await visit(tab, outside.web, "Hello, nobody");
  await refusesFrame(tab, log, `${shop.preview}/nested`);
  await followLink(tab, `${shop.preview}/linked`);
  await isAt(tab, `${shop.preview}/linked`);

  await hideReferrer(tab);
  for (const mode of ["cors", "same-origin", "no-cors"]) assert.equal(await ask(tab, "/echo", { method: "POST", body: mode, mode }), `200 ${mode}`);
  assert.equal(await canFrame(tab, "/nested"), true);
});

scenario("an app with a service worker logs in again, in a tab and in a frame", async (tab) => {
  await logIn(tab, shop.preview);
  await installWorker(tab);
  await loseSession(tab, shop.preview);
  await open(tab, `${shop.preview}/again#top`);
  await isAt(tab, `${shop.preview}/again#top`);

  await visit(tab, shop.editor);
  await loseSession(tab, shop.preview);
  await isAt(await addFrame(tab, `${shop.preview}/framed#top`), `${shop.preview}/framed#top`);
});

scenario("signing out ends the sessions at the login service and at both workspaces, and cuts their WebSockets", async (tab) => {
  const others = [];
  await logIn(tab, shop.editor);
  for (const url of [shop.preview, blog.editor]) {
    const other = await inNewTab(tab, url);
    others.push([other, await openSocket(other, url)]);
  }
  await visit(tab, `${scene.loginURL}/logout`, "Sign out?");
  await look(tab, "sign out");
  await signOut(tab);
  assert.deepEqual((await tab.locator("li b").allInnerTexts()).map((name) => name.split("/")[1]).sort(), ["blog", "shop"]);
  assert.equal(await tab.locator("li a").count(), 0);
  await look(tab, "signed out");
  for (const [other, socket] of others) {
    await other.waitForFunction((socket) => socket.readyState === WebSocket.CLOSED, socket, { polling: 100 });
    assert.match(await ask(other, "/user"), /^401 /);
  }

  await click(tab, "Sign out at the identity provider");
  await tab.getByRole("button", { name: "Yes, sign me out" }).click();
  await shows(tab, "Sign-out Success");
  for (const url of [shop.editor, blog.editor]) await visit(tab, url, signedOut);
  await click(tab, "Log in");
  await atForm(tab);
});

scenario("a workspace's own link signs out only after the answer, and no waiting page logs in again", async (tab, log) => {
  await logIn(tab, shop.editor);
  // Without our cookies, the provider's own session logs the browser in with no question.
  await tab.context().clearCookies({ name: /^__Host-workspace-routing/ });
  await visit(tab, shop.editor);
  const other = await inNewTab(tab, shop.preview);
  const forApp = await inNewTab(tab, `${shop.down}/page#top`, "The app does not answer");
  const forWorkspace = await inNewTab(tab, `${scene.loginURL}/open/${scene.namespace}/wiki`, "wiki is stopped");

  log.requests.length = 0;
  await visit(tab, `${shop.editor}/page?a=b`);
  await followLink(tab, "/.workspace-routing/logout");
  await shows(tab, "Sign out?");
  assert.equal(await ask(other, "/user"), `200 ${ana}`);
  await click(tab, "Stay logged in");
  await isAt(tab, `${shop.editor}/page?a=b`);
  await followLink(tab, "/.workspace-routing/logout");
  await signOut(tab);
  await shows(forApp, "Your session has ended");
  assert.match(await ask(other, "/user"), /^401 /);
  await shows(forWorkspace, "Your session has ended");
  await look(forWorkspace, "stopped waiting");

  const frame = await addFrame(other, shop.api);
  await shows(frame, "You are not logged in");
  await screenshot(other, "frame not logged in");

  for (const waiting of [forApp, forWorkspace]) {
    await click(waiting, "Log in again");
    await shows(waiting, signedOut);
  }
  await look(forApp, "still signed out");
  assert.deepEqual(log.requests.filter((url) => url.startsWith(scene.issuer)), []);
  await click(forApp, "Log in");
  await fillForm(forApp, "ana", { consent: false });
  await shows(forApp, "The app does not answer");
  assert.equal(forApp.url(), `${shop.down}/page#top`);
});

scenario("switching account signs the old account out of its other workspaces", async (tab) => {
  await logIn(tab, blog.editor);
  const socket = await openSocket(tab, blog.editor);
  const switching = await inNewTab(tab, diary.editor, "You have no access");
  await click(switching, "Switch account");
  await fillForm(switching, "eve");
  await shows(switching, "Hello, eve@example.com");

  await tab.waitForFunction((socket) => socket.readyState === WebSocket.CLOSED, socket, { polling: 100 });
  assert.match(await ask(tab, "/user"), /^401 /);
  await visit(tab, blog.editor, "You have no access");
  assert.match(await tab.innerText("main"), /eve@example\.com/);
});

scenario("static files stay cached and pages get a 304, but after a sign-out no page comes from the cache", async (tab) => {
  const [page, dated, fetched, script] = ["page", "dated", "fetched", "script.js"].map((name) => `${shop.preview}/cached/${name}`);
  const statuses = (url) => seen.filter((request) => request.origin + request.url === url).map(({ status }) => status);
  await logIn(tab, shop.editor);
  for (const url of [dated, page, dated, page]) {
    await visit(tab, url);
    await tab.addScriptTag({ url: script });
    assert.match(await ask(tab, fetched), /^200 /);
  }
  const beforeSignOut = [page, dated, fetched, script].map(statuses);
  // A service worker does this to a page that the browser has just cached. It would throw if the response kept Vary: *.
  await tab.evaluate(async (url) => (await caches.open("offline")).add(url), dated);
  await visit(tab, `${scene.loginURL}/logout`, "Sign out?");
  await signOut(tab);

  for (const url of [page, dated, fetched]) await inNewTab(tab, url, signedOut);
  // Back shows a page from the cache even if it is stale. The test browsers keep no page in memory.
  await tab.evaluate(() => history.go(-2));
  await shows(tab, signedOut);
  // The last two show that this browser does cache.
  assert.deepEqual(beforeSignOut, [[200, 304], [200, 304], [200], [200]]);
});
