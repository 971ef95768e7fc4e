// What a person does in the app of app.js, and on the way in and out.
const { shows, click } = require("./stage.js");

const ana = "ana@example.com";
const hello = `Hello, ${ana}`;

const atForm = (tab) => shows(tab, "Sign-in");

async function isAt(tab, url) {
  // Playwright would read a string as a glob pattern, in which a backslash is an escape.
  await tab.waitForURL(({ href }) => href === new URL(url).href);
  await shows(tab, hello);
}

async function followLink(tab, href) {
  await tab.evaluate((href) => document.body.append(Object.assign(document.createElement("a"), { href, textContent: "a link" })), href);
  await click(tab, "a link");
}

// ask fetches from a page, with cookies.
function ask(tab, url, options) {
  return tab.evaluate(async ([url, options]) => {
    const answer = await fetch(url, { credentials: "include", ...options });
    return `${answer.status} ${await answer.text()}`;
  }, [url, options]);
}

// openSocket returns a WebSocket that has echoed.
function openSocket(tab, url) {
  return tab.evaluateHandle((url) => new Promise((resolve, reject) => {
    const socket = new WebSocket(url);
    socket.onopen = () => socket.send("hello");
    socket.onmessage = () => resolve(socket);
    socket.onclose = () => reject(new Error(`no WebSocket to ${url}`));
  }), url);
}

async function installWorker(tab, script = "/worker.js") {
  await tab.evaluate((script) => navigator.serviceWorker.register(script).then(() => {}), script);
  await tab.waitForFunction(() => navigator.serviceWorker.controller);
}

async function signOut(tab) {
  await tab.getByRole("button", { name: "Sign out" }).click();
  await shows(tab, "You are signed out of the login service");
  await tab.waitForFunction(() => [...document.querySelectorAll("li span")].every((outcome) => outcome.textContent === "signed out"));
}

module.exports = { ana, hello, atForm, isAt, followLink, ask, openSocket, installWorker, signOut };
