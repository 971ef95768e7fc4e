// A person arrives at their URL, whatever happens on the way. It runs in Chromium and in Firefox, and playArrival sets the scene.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { test, before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, patience, newTab, watch, shows, click, open, fillForm, logIn, loseSession, look } = require("./stage.js");
const { hello, isAt, followLink, installWorker, signOut } = require("./steps.js");

const { shop, blog } = scene.urls;
const bookmark = (rest) => `${scene.loginURL}/open/${scene.namespace}/${rest}`;
// The app's own identity provider is another site. Its page is blank.
const appsProvider = `http://127.0.0.1:${scene.ports.provider}`;
const blocked = "This request was blocked";

let seen;
before(async () => {
  seen = await startApp(scene.ports.app);
  const server = createServer((_, response) => response.setHeader("Content-Type", "text/html; charset=utf-8").end("<h1>Provider</h1>"));
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(scene.ports.provider, "127.0.0.1"), "listening");
});

// scenario runs a test in a new profile. No page may throw or break its content security policy.
function scenario(name, run) {
  test(`${scene.browser}: ${name}`, { timeout: 3 * patience }, async (t) => {
    const tab = await newTab(t, { viewport: { width: 800, height: 520 } });
    const log = watch(tab);
    seen.length = 0;
    await run(tab, log, t);
    assert.deepEqual(log.complaints, []);
  });
}

async function postFrom(tab, page, heading, action, fields) {
  await open(tab, page);
  await shows(tab, heading);
  await tab.evaluate(([action, fields]) => {
    const form = document.body.appendChild(Object.assign(document.createElement("form"), { action, method: "post" }));
    for (const [name, value] of fields) form.append(Object.assign(document.createElement("input"), { name, value }));
    HTMLFormElement.prototype.submit.call(form);
  }, [action, fields]);
  await tab.waitForURL(action);
}

const manyParameters = Array.from({ length: 200 }, (_, i) => `p${i}=${i}`).join("&");

for (const [size, rest] of [["short", "/deep?next=https://a.example//b#top"], ["long", `/deep?${manyParameters}#top`]]) {
  scenario(`a ${size} bookmark with a fragment survives a login and a switch of account`, async (tab) => {
    await open(tab, bookmark(`shop/editor${rest}`));
    await fillForm(tab, "eve");
    await shows(tab, "There is nothing here for you");
    await click(tab, "Switch account");
    await fillForm(tab, "ana");
    await isAt(tab, shop.editor + rest);
  });
}

scenario("a URL survives a sign-out and the next login", async (tab) => {
  const url = `${shop.editor}/deep?${manyParameters}#top`;
  await open(tab, url);
  await fillForm(tab, "eve");
  await click(tab, "Sign out");
  await signOut(tab);
  await click(tab, "Log in again");
  await fillForm(tab, "ana");
  await isAt(tab, url);
});

scenario("another account counts if the provider's page is used a second time", async (tab, log) => {
  const url = `${shop.editor}/deep?a=b#top`;
  await open(tab, url);
  await fillForm(tab, "eve");
  await shows(tab, "You have no access");
  // This provider refuses Back. Others show their choice of accounts again, for the same request.
  await open(tab, `${log.requests.find((asked) => asked.startsWith(`${scene.issuer}/auth?`))}&prompt=login`);
  await fillForm(tab, "ana");
  await isAt(tab, url);
});

for (const worker of ["", "/worker.js"]) {
  scenario(`an app's own provider returns with a form after one click${worker && ", behind a service worker"}`, async (tab) => {
    const callback = `${shop.saml}/form-callback`;
    const fields = [["SAMLResponse", `"><b>+${"A".repeat(60_000)}`], ["action", "é"], ["submit", "1"]];
    await logIn(tab, shop.saml);
    if (worker) await installWorker(tab, worker);
    for (const [page, heading, action] of [[blog.editor, hello, callback], [appsProvider, "Provider", `${shop.saml}/form-other`], [appsProvider, "Provider", `${shop.editor}/form-callback`]]) {
      await postFrom(tab, page, heading, action, fields);
      await shows(tab, blocked);
      if (!worker) await look(tab, `form from ${heading} blocked`);
    }

    await postFrom(tab, appsProvider, "Provider", callback, fields);
    await shows(tab, "Finish logging in to the app?");
    assert.ok((await tab.innerText("main")).includes(appsProvider));
    assert.deepEqual(seen.filter(({ method }) => method === "POST"), []);
    if (!worker) await look(tab, "app login question");
    await tab.getByRole("button", { name: "Continue" }).click();
    await shows(tab, "Back from the provider");
    assert.equal(await tab.innerText("p"), new URLSearchParams(fields).toString().replaceAll("&", " "));
  });
}

scenario("an app's form after the session has ended says that nothing was saved", async (tab) => {
  await logIn(tab, shop.editor);
  await shows(tab, hello);
  await tab.evaluate(() => document.body.insertAdjacentHTML("beforeend", `<form method="post" action="/form-callback"><button name="text" value="typed">Save</button></form>`));
  await loseSession(tab, shop.editor);
  await tab.getByRole("button", { name: "Save" }).click();
  await shows(tab, "Nothing was saved");
  await look(tab, "app form not saved");
  assert.deepEqual(seen.filter(({ method }) => method === "POST"), []);

  const [opened] = await Promise.all([tab.context().waitForEvent("page"), click(tab, "Log in")]);
  await shows(opened, hello);
  await tab.evaluate(() => void setTimeout(() => location.reload()));
  await shows(tab, "Back from the provider");
  assert.equal(await tab.innerText("p"), "text=typed");
});

scenario("an ageing session reaches the app while the provider is down", async (tab, log, t) => {
  await fetch(`${scene.issuer}/outage`, { method: "PUT" });
  t.after(() => fetch(`${scene.issuer}/outage`, { method: "DELETE" }));
  await tab.context().addCookies([{ name: "__Host-workspace-routing-session", value: scene.ageingSession, url: shop.editor, secure: true, httpOnly: true, sameSite: "Lax" }]);
  await open(tab, appsProvider);
  await shows(tab, "Provider");
  await followLink(tab, `${shop.editor}/deep?a=b#top`);
  await isAt(tab, `${shop.editor}/deep?a=b#top`);
  assert.ok(log.requests.some((url) => url.includes("prompt=renew")), "the session was not due for a renewal");
});
