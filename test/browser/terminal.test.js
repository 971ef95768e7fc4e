// Logging a terminal in through the browser. TestBrowserPortal sets the scene.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { scene, shows, click, open, fillForm, loseSession, eventually, look } = require("./stage.js");
const { home, scenario, button, visit } = require("./people.js");

const [owner, guest] = ["maya", "noor"];

// authLogin starts the program, and returns the address that it prints.
async function authLogin(t, ...flags) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "workspace-routing-terminal-"));
  fs.writeFileSync(path.join(folder, "ca.pem"), scene.certificate);
  const env = { [scene.asProgram]: "1", HOME: folder, PATH: process.env.PATH, BROWSER: "true" };
  const program = spawn(scene.program, ["auth", "login", scene.loginURL, "--ca-file", path.join(folder, "ca.pem"), ...flags], { env });
  let output = "";
  for (const stream of [program.stdout, program.stderr]) stream.on("data", (text) => (output += text));
  const ended = once(program, "close").then(([code]) => ({ code, output }));
  t.after(async () => {
    program.kill();
    await ended;
    fs.rmSync(folder, { recursive: true });
  });
  const address = () => output.match(/^ +(https:\S+)\n/m)?.[1];
  await eventually("auth login prints an address", () => address() || program.exitCode !== null);
  assert.ok(address(), output);
  return { address: address(), stdin: program.stdin, ended };
}

async function isLoggedIn({ ended }, person) {
  const { code, output } = await ended;
  assert.ok(output.includes(`Logged in at ${scene.loginURL} as ${person}@example.com`), output);
  assert.equal(code, 0);
}

scenario("auth login takes one click, and the browser brings the code to the terminal", async (as, log, t) => {
  const [tab, terminal] = [await as(), await authLogin(t)];
  await open(tab, terminal.address);
  await fillForm(tab, owner);
  await shows(tab, "Log in at your terminal?");
  await look(tab, "terminal question");
  assert.deepEqual(log.requests.filter((url) => url.includes("code=") && !url.startsWith(scene.loginURL)), []);
  await button(tab, "Log in").click();
  await shows(tab, "Your terminal is logged in");
  await look(tab, "terminal logged in");
  await isLoggedIn(terminal, owner);
});

scenario("auth login with no browser takes a code that is copied from the page", async (as, _, t) => {
  const [tab, terminal] = [await as(guest, { permissions: ["clipboard-read", "clipboard-write"] }), await authLogin(t, "--no-browser")];
  await visit(tab, terminal.address.slice(0, -1), "This link is incomplete");
  await look(tab, "terminal incomplete link");
  await open(tab, terminal.address);
  await button(tab, "Log in").click();
  await shows(tab, "Paste this code into your terminal");
  await look(tab, "terminal code");
  await button(tab, /^Copy/).click();
  await tab.getByText("Copied").waitFor();
  terminal.stdin.end(`${await tab.evaluate(() => navigator.clipboard.readText())}\n`);
  await isLoggedIn(terminal, guest);
});

scenario("the terminal's page comes back after the session has ended, and Cancel stops the terminal", async (as, _, t) => {
  const [tab, terminal] = [await as(), await authLogin(t)];
  await open(tab, terminal.address);
  await fillForm(tab, owner);
  await shows(tab, "Log in at your terminal?");
  await loseSession(tab, home);
  await button(tab, "Log in").click();
  await shows(tab, "You are not logged in");
  await click(tab, "Log in");
  await shows(tab, "Log in at your terminal?");
  await click(tab, "Cancel");
  await shows(tab, "Your terminal is not logged in");
  await look(tab, "terminal cancelled");
  const { code, output } = await terminal.ended;
  assert.match(`${code} ${output}`, /^1 .*cancelled in the browser/s);

  await visit(tab, (await authLogin(t, "--no-browser")).address, "Log in at your terminal?");
  await click(tab, "Cancel");
  await tab.getByText("stop it with Ctrl+C").waitFor();
});
