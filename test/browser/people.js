// What the scripts about the login service's own pages share: its addresses, people who are logged in there, and its forms.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { scene, patience, newTab, watch, shows, open, fillForm } = require("./stage.js");

const home = `${scene.loginURL}/`;
const manage = (name) => `${home}workspaces/${scene.namespace}/${name}`;
const bookmark = (rest) => `${home}open/${scene.namespace}/${rest}`;

// The login service's cookies, by person, save most trips to the provider.
const sessions = new Map();

// scenario gives a test a way to open profiles: that of someone who is logged in at the login service, or else a fresh one.
// No page may break its content security policy, throw or open a dialog.
function scenario(name, run) {
  test(name, { timeout: 5 * patience }, async (t) => {
    const log = { requests: [], complaints: [] };
    const as = async (person, options) => {
      const tab = await newTab(t, { viewport: { width: 1000, height: 560 }, locale: "en-GB", timezoneId: "Europe/Berlin", ...options });
      watch(tab, log);
      tab.on("dialog", (dialog) => log.complaints.push(dialog.message()) && dialog.dismiss());
      if (sessions.has(person)) {
        await tab.context().addCookies(sessions.get(person));
      } else if (person) {
        await open(tab, home);
        await fillForm(tab, person);
        await shows(tab, "My workspaces");
        sessions.set(person, await tab.context().cookies(home));
      }
      return tab;
    };
    await run(as, log, t);
    assert.deepEqual(log.complaints, []);
  });
}

const button = (where, name) => where.getByRole("button", { name, exact: typeof name === "string" });
const card = (tab, name) => tab.getByRole("article", { name: `${name} in ` });
const listed = (tab) => tab.locator("article h2").allInnerTexts();
const links = (where) => where.locator(".endpoints a").evaluateAll((all) => Object.fromEntries(all.map((a) => [a.textContent, a.getAttribute("href")])));
const greets = (tab, person) => shows(tab, `Hello, ${person}@example.com`);

// loads does something that loads a page, and waits for that.
const loads = (tab, act) => Promise.all([tab.waitForEvent("load"), act()]);

async function visit(tab, url, heading) {
  await open(tab, url);
  await shows(tab, heading);
}

async function submit(tab, name, fields, label) {
  const form = tab.getByRole("form", { name });
  for (const [field, value] of Object.entries(fields)) {
    if (["What", "How long"].includes(field)) await form.getByRole("combobox", { name: field }).selectOption({ label: value });
    else await form.getByRole("textbox", { name: field }).fill(value);
  }
  await loads(tab, () => button(form, label).click());
}

module.exports = { home, manage, bookmark, sessions, scenario, button, card, listed, links, greets, loads, visit, submit };
