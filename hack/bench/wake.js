// Logs in at a URL, and then opens each URL on standard input in Chromium. For each, it prints the times at which it began and
// at which the app's page had been parsed, in Unix milliseconds.
const readline = require("node:readline");
const { launch } = require("../../test/browser/browsers.js");

const [certificate, firstURL, appTitle] = process.argv.slice(2);

async function main() {
  const browser = await launch("chromium", certificate);
  const page = await browser.newPage();
  async function open(url) {
    const began = Date.now();
    await page.goto(url, { waitUntil: "commit" });
    const arrived = await page.waitForFunction((title) => document.title === title && window.parsedAt, appTitle, { polling: 200, timeout: 120000 });
    const times = `${began} ${await arrived.jsonValue()}`;
    await page.goto("about:blank");
    console.log(times);
  }
  try {
    await open(firstURL);
    for await (const url of readline.createInterface({ input: process.stdin })) await open(url);
  } catch (error) {
    console.error(`${error.message}\nThe page at ${page.url()} says: ${await page.innerText("body")}`);
    process.exitCode = 1;
  }
  await browser.close();
  process.exit();
}

main();
