// What the scripts share: the scene that the Go test has set, one browser, and the steps of a login.
const assert = require("node:assert/strict");
const path = require("node:path");
const { after } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { launch } = require("./browsers.js");

const scene = JSON.parse(process.env.SCENE);
// It is generous, because machines are slow and a passing test never waits it out.
const patience = 60_000;

// The first scenario starts the browser. If a filter leaves a script none, after does not run, and the browser would keep it alive.
let browser;
after(async () => (await browser)?.close());

// newTab opens a tab in a profile of its own. Nothing may intercept its requests, or Playwright would answer preflights itself.
async function newTab(t, options) {
  browser ??= launch(scene.browser, scene.certificate);
  const profile = await (await browser).newContext({ reducedMotion: "reduce", ...options });
  profile.setDefaultTimeout(patience);
  t.after(async () => {
    if (!t.passed) for (const tab of profile.pages()) await describe(t, tab);
    await profile.close();
  });
  return profile.newPage();
}

// Firefox also reports refused requests and cookies as errors of the page.
const isComplaint = ({ name }) => scene.browser === "chromium" || /Error$|^uncaught|^Content-Security-Policy/.test(name);

// watch returns a log of a profile's requests, and of the times that a page threw or broke its content security policy.
function watch(tab, log = { requests: [], complaints: [] }) {
  tab.context().on("request", (request) => log.requests.push(request.url()));
  tab.context().on("weberror", (thrown) => isComplaint(thrown.error()) && log.complaints.push(thrown.error().message));
  tab.context().on("console", (message) => /Content.Security.Policy/i.test(message.text()) && log.complaints.push(message.text()));
  return log;
}

async function describe(t, tab) {
  for (const frame of tab.frames()) {
    const text = await frame.locator("body").innerText({ timeout: 1000 }).catch(() => "");
    console.log(`${t.name}: ${frame.url().slice(0, 150)} shows ${JSON.stringify(text.slice(0, 500))}`);
  }
  await screenshot(tab, `failed ${t.name}`);
}

// shows waits for a heading in a tab or a frame.
const shows = (where, name) => where.getByRole("heading", { name, exact: true }).waitFor();
const click = (where, name) => where.getByRole("link", { name, exact: true }).click();
const open = (tab, url) => tab.goto(url, { waitUntil: "commit" });

// addFrame returns a new frame once it has loaded, or failed to.
async function addFrame(tab, src) {
  const element = await tab.evaluateHandle((src) => {
    const frame = Object.assign(document.createElement("iframe"), { src, width: 700, height: 400 });
    return new Promise((resolve) => (document.body.appendChild(frame).onload = () => resolve(frame)));
  }, src);
  return element.contentFrame();
}

// fillForm gets through the provider's form and the consent page that it shows each person once.
async function fillForm(tab, name, { consent = true } = {}) {
  await tab.getByPlaceholder("Enter any login").fill(name);
  await tab.getByPlaceholder("and password").fill("any");
  await tab.keyboard.press("Enter");
  if (consent) await tab.getByRole("button", { name: "Continue" }).press("Enter");
}

// logIn opens a URL as its owner, and ends there.
async function logIn(tab, url) {
  await tab.goto(url, { waitUntil: "commit" });
  await fillForm(tab, "ana");
  await tab.waitForURL((at) => at.origin === new URL(url).origin && !at.pathname.startsWith("/.workspace-routing/"));
}

const loseSession = (tab, url) => tab.context().clearCookies({ domain: new URL(url).hostname });

// cue has the Go test act, and returns the URLs as they are then.
async function cue(name) {
  const answer = await fetch(`${scene.cueURL}/${name}`, { method: "POST" });
  return answer.json();
}

async function eventually(what, holds) {
  for (const end = Date.now() + patience; !(await holds()); await sleep(100)) {
    assert.ok(Date.now() < end, `gave up waiting until ${what}`);
  }
}

// screenshot saves a tab in light and dark, if SCREENSHOTS names a folder. In Firefox it would break the page's content security policy.
async function screenshot(tab, name) {
  if (!process.env.SCREENSHOTS || scene.browser !== "chromium") return;
  for (const colorScheme of ["dark", "light"]) {
    await tab.emulateMedia({ colorScheme });
    await tab.screenshot({ fullPage: true, path: path.join(process.env.SCREENSHOTS, `${name.replaceAll(/\W+/g, "-")}-${colorScheme}.png`) });
  }
}

// look checks that a page fits a phone, and takes its pictures.
async function look(tab, name) {
  const wide = tab.viewportSize();
  await tab.setViewportSize({ ...wide, width: 360 });
  assert.equal(await tab.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0, `${name} scrolls sideways`);
  await screenshot(tab, `${name} narrow`);
  await tab.setViewportSize(wide);
  await screenshot(tab, `${name} wide`);
}

module.exports = { scene, patience, newTab, watch, shows, click, open, addFrame, fillForm, logIn, loseSession, cue, eventually, screenshot, look };
