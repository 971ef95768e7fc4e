// What the home page's forms and buttons do when people use them as people do. TestBrowserPortal sets the scene.
const assert = require("node:assert/strict");
const { before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, shows, click, open, addFrame, fillForm, loseSession, cue, eventually, screenshot, look } = require("./stage.js");
const { home, manage, bookmark, scenario, button, card, greets, loads, visit, submit } = require("./people.js");

const { shop, notes } = scene.urls;
// Payal is one of the people of shop through her group.
const [owner, member, guest] = ["maya", "payal", "noor"];
const port = scene.ports.unlisted;

let seenAtPort;
before(async () => {
  await startApp(scene.ports.app);
  seenAtPort = await startApp(port);
});

const form = (tab, name) => tab.getByRole("form", { name });
const rows = (tab) => tab.locator(".shares > li");

// sendTwice sends a form, and then clicks its button. A real double click abandons the first request, which may or may not have arrived.
async function sendTwice(tab, name, label) {
  const target = button(form(tab, name), label);
  const sent = await target.evaluate(async (element) => {
    const answer = await fetch(element.form.action, { method: "POST", body: new URLSearchParams(new FormData(element.form, element)) });
    return answer.status;
  });
  assert.equal(sent, 200);
  await loads(tab, () => target.click());
}

scenario("a form that is sent twice, or reloaded, changes things once", async (as) => {
  const [tab, guests, holder] = [await as(owner), await as(guest), await as()];
  await tab.goto(manage("notes"));
  await form(tab, "Share with people").getByRole("textbox", { name: "People" }).fill('"Smith, Noor" <noor@example.com>\u200b');
  await sendTwice(tab, "Share with people", "Share");
  await tab.reload();
  await shows(tab, "preview is shared");
  assert.equal(await rows(tab).count(), 1);
  await open(guests, notes.preview);
  await greets(guests, guest);
  await loads(tab, () => button(tab, /^Take back/).click());
  await shows(tab, "Taken back");
  await look(tab, "workspace taken back");
  await visit(guests, notes.preview, "You have no access");

  for (const note of ["For the customer", "For the agency"]) {
    await form(tab, "Make a link").getByRole("textbox", { name: "Note" }).fill(note);
    await sendTwice(tab, "Make a link", "Make a link");
    await open(holder, await tab.locator(".made code").innerText());
    await holder.getByRole("heading", { name: "Hello" }).waitFor();
    await tab.reload();
  }
  assert.deepEqual((await rows(tab).allInnerTexts()).map((row) => row.match(/For the \w+(?=.*made \d+ \w+ \d{4})/)?.[0]).sort(), ["For the agency", "For the customer"]);
  await look(tab, "workspace with two links");
  for (const note of [/customer/, /agency/]) await loads(tab, () => button(tab, note).click());
  assert.equal(await rows(tab).count(), 0);
});

scenario("a port has one end and one Close, and its shares are under it", async (as) => {
  const [tab, members] = [await as(owner), await as(member)];
  await tab.goto(manage("shop"));
  await submit(tab, "Open a port", { Port: String(scene.ports.app) }, "Open the port");
  assert.match(await tab.getByRole("alert").innerText(), /is that of endpoint "editor"/);
  await form(tab, "Open a port").getByRole("textbox", { name: "Port" }).fill(String(port));
  await form(tab, "Open a port").getByRole("combobox").selectOption({ label: "1 hour" });
  await sendTwice(tab, "Open a port", "Open the port");
  await look(tab, "workspace port opened");
  await submit(tab, "Share with people", { People: "noor@example.com", Groups: "kim@example.com", What: `Port ${port}`, "How long": "7 days" }, "Share");
  assert.match(await tab.locator(".made").innerText(), /"kim@example.com" is entered as a group/);

  assert.equal(await rows(tab).count(), 1);
  assert.match(await rows(tab).innerText(), /Closing the port ends its shares too.*Close.*Shared with noor@example.com/s);
  const ends = await tab.locator("time").evaluateAll((all) => all.map((time) => Math.round((Date.parse(time.dateTime) - Date.now()) / 86400_000)));
  assert.deepEqual([...new Set(ends)], [7]);
  await look(tab, "workspace port shared");

  await open(members, bookmark(`shop/${port}/go?http://localhost:${scene.ports.app}/other`));
  await greets(members, member);
  assert.ok([shop.editor, shop.preview].map((origin) => `${origin}/other`).includes(members.url()), members.url());
  await open(members, bookmark(`shop/${port}/cookie`));
  await greets(members, member);
  assert.deepEqual([seenAtPort.at(-1).headers.host, seenAtPort.at(-1).headers.cookie], [`localhost:${port}`, "dev=1"]);
  await loads(tab, () => button(tab, `Close Port ${port}`).click());
  assert.equal(await rows(tab).count(), 0);
  await shows(tab, `Port ${port} is closed`);

  await form(tab, "Open a port").getByRole("checkbox").check();
  await submit(tab, "Open a port", { Port: String(port) }, "Open the port");
  await open(members, bookmark(`shop/${port}/public`));
  await greets(members, member);
  await tab.reload();
  assert.equal(seenAtPort.at(-1).origin, new URL(members.url()).origin);

  const holder = await as();
  await submit(tab, "Make a link", { What: `Port ${port}` }, "Make a link");
  await open(holder, await tab.locator(".made code").innerText());
  await holder.getByRole("heading", { name: "Hello" }).waitFor();
  await loads(tab, () => button(tab, `Close Port ${port}`).click());
  await eventually("the port's host is gone", () => holder.evaluate(async () => (await fetch("/user")).status === 503));
  await holder.reload();
  await holder.getByText("Your link has ended").waitFor();
  await look(holder, "link to a closed port");
});

scenario("a form that is sent after the session has ended keeps its values", async (as) => {
  const tab = await as();
  await open(tab, manage("notes"));
  await fillForm(tab, owner);
  await shows(tab, "notes");
  await loseSession(tab, home);
  const entered = { People: "noor@example.com", Groups: "qa\nops", Note: "Review", What: "editor", "How long": "1 day" };
  await submit(tab, "Share with people", entered, "Share");
  assert.match(await tab.innerText("main"), /nothing was saved/);
  await look(tab, "form not saved");
  await click(tab, "Log in");
  await tab.getByText("This has not been saved").waitFor();
  const kept = await form(tab, "Share with people").evaluate((element) => Object.fromEntries(new FormData(element)));
  assert.deepEqual(kept, { users: "noor@example.com", groups: "qa\nops", note: "Review", target: "editor", for: "24h0m0s" });
  assert.equal(await rows(tab).count(), 0);
  await look(tab, "form restored");
});

scenario("with large text on a phone, Sign out and a share's confirmation are in view", async (as) => {
  const tab = await as(owner, { viewport: { width: 320, height: 640 } });
  await tab.addInitScript(() => addEventListener("DOMContentLoaded", () => (document.documentElement.style.fontSize = "32px")));
  const isInView = (target) => target.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return left >= 0 && top >= 0 && right <= document.documentElement.clientWidth && bottom <= innerHeight;
  });
  for (const [name, url] of [["home", home], ["workspace", manage("notes")]]) {
    await tab.goto(url);
    assert.equal(await tab.evaluate(() => getComputedStyle(document.body).fontSize), "32px");
    assert.ok(await isInView(button(tab, "Sign out")), `Sign out is cut off at ${url}`);
    assert.equal(await tab.evaluate(() => document.documentElement.scrollWidth), 320);
    await screenshot(tab, `${name} with large text`);
  }
  await submit(tab, "Share with people", { People: "noor@example.com" }, "Share");
  assert.ok(await isInView(tab.getByRole("heading", { name: "preview is shared" })));
  await screenshot(tab, "shared with large text");
  await loads(tab, () => button(tab, /^Take back/).click());
});

scenario("Start it leads to the waiting page, and a failure's cause can be copied", async (as) => {
  const tab = await as(owner, { permissions: ["clipboard-read", "clipboard-write"] });
  await tab.goto(home);
  await card(tab, "reports").locator("summary").click();
  await button(card(tab, "reports"), "Copy").click();
  await card(tab, "reports").getByText("Copied").waitFor();
  assert.match(await tab.evaluate(() => navigator.clipboard.readText()), /^WorkspaceRouting \S+\/reports is Failed \(Invalid\): .*example\.org/);
  await look(tab, "home with a cause");

  await Promise.all([tab.context().waitForEvent("page"), click(card(tab, "wiki"), "Start it")]);
  await shows(tab, "wiki is stopped");
  await visit(tab, bookmark("wiki/5173"), "wiki is stopped");
  await look(tab, "port of a stopped workspace");
});

scenario("a guest's frame of an endpoint that is not theirs says so", async (as) => {
  const tab = await as(guest);
  await open(tab, shop.preview);
  await greets(tab, guest);
  const frame = await addFrame(tab, shop.editor);
  await shows(frame, "You have no access");
  assert.match(await frame.innerText("main"), /This endpoint is not shared with you/);
  await screenshot(tab, "frame not shared");
  await visit(tab, shop.editor, "You have no access");
  assert.match(await tab.innerText("main"), /this endpoint is not shared with you/);
});

scenario("a port that a quota refuses says so", async (as) => {
  const tab = await as(owner);
  await cue("fill-quota");
  await open(tab, bookmark(`notes/${scene.ports.refused}`));
  await button(tab, "Open the port").click();
  await shows(tab, `Port ${scene.ports.refused} of notes has no address`);
  assert.match(await tab.innerText("main"), /A quota in its namespace is full.*An admin has to raise the quota/s);
  await tab.locator("summary").click();
  await look(tab, "port over quota");
  await eventually("the sharing page agrees", async () => (await tab.goto(manage("notes"))) && /has no address.*A quota/s.test(await rows(tab).innerText()));
  await look(tab, "workspace with a port over quota");
});
