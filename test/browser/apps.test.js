// Real workspace software behind the login. TestApps sets the scene.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test, before, after } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { startApp } = require("./app.js");
const { scene, newTab, shows, logIn, loseSession, cue, eventually, screenshot } = require("./stage.js");

const { shop } = scene.urls;
const home = fs.mkdtempSync(path.join(os.tmpdir(), "workspace-routing-apps-"));
const project = path.join(home, "project");
const installed = (file) => path.join(process.env.APPS, file);

function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

const setGreeting = (text) => write(path.join(project, "main.js"), `document.querySelector("h1").textContent = "${text}"; import.meta.hot.accept();`);

// start runs an app until the test ends, and waits until it answers. It gets none of the user's settings.
async function start(t, port, program, ...args) {
  const env = { HOME: home, PATH: `${installed("bin")}:${process.env.PATH}`, SHELL: "/bin/sh", EXTENSIONS_GALLERY: "{}" };
  // The injector gives every container this.
  env.VSCODE_PROXY_URI = `${scene.loginURL}/open/${scene.namespace}/shop/{{port}}`;
  const app = spawn(program, args, { cwd: project, env });
  const exited = once(app, "exit");
  let log = "";
  for (const stream of [app.stdout, app.stderr]) stream.on("data", (text) => (log += text));
  t.after(async () => {
    app.kill();
    await exited;
    if (!t.passed) console.log(`the log of ${program} ${args[0]}:\n${log}`);
  });
  await eventually(`port ${port} answers`, () => {
    assert.equal(app.exitCode, null, `${program} has ended`);
    return fetch(`http://localhost:${port}/`, { redirect: "manual" }).then(() => true, () => false);
  });
}

function startVite(t) {
  const vite = path.join(path.dirname(require.resolve("vite/package.json")), "bin/vite.js");
  setGreeting("First draft");
  return start(t, scene.ports.vite, "node", vite, `--port=${scene.ports.vite}`, "--strictPort");
}

function startJupyter(t) {
  const notebook = { nbformat: 4, nbformat_minor: 4, metadata: { kernelspec: { name: "python3", display_name: "Python" } }, cells: [] };
  write(path.join(project, "sums.ipynb"), JSON.stringify(notebook));
  return start(t, scene.ports.jupyter, installed("bin/jupyter-lab"), `--port=${scene.ports.jupyter}`, "--port-retries=0", "--no-browser", "--allow-root",
    "--IdentityProvider.token=", "--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly");
}

function startCodeServer(t) {
  write(path.join(home, ".local/share/code-server/User/settings.json"), JSON.stringify({
    "chat.disableAIFeatures": true,
    "extensions.autoCheckUpdates": false,
    "remote.autoForwardPorts": false,
    "terminal.integrated.environmentChangesRelaunch": false,
    "workbench.startupEditor": "none",
    // Only then is the terminal's text in the page.
    "terminal.integrated.gpuAcceleration": "off",
  }));
  // The package's own script would not pass a signal on.
  return start(t, scene.ports["code-server"], "node", installed("share/code-server/out/node/entry.js"),
    `--bind-addr=127.0.0.1:${scene.ports["code-server"]}`, "--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", project);
}

// An edit before that would be missed.
const viteConnects = (tab) => tab.waitForEvent("console", (message) => message.text() === "[vite] connected.");

const appearsSoon = (locator) => locator.waitFor({ timeout: 5000 }).then(() => true, () => false);

// run runs one of code-server's commands.
async function run(tab, command) {
  const entry = tab.locator(".quick-input-list a", { hasText: new RegExp(`^${command}$`) });
  // An open palette does not learn of the commands of extensions that are still loading.
  await eventually(`the palette has ${command}`, async () => {
    await tab.keyboard.press("Escape");
    await tab.keyboard.press("F1");
    await tab.locator(".quick-input-box input").fill(`>${command}`);
    return appearsSoon(entry);
  });
  await entry.click();
}

before(() => write(path.join(project, "index.html"), '<!doctype html><h1></h1><script type="module" src="/main.js"></script>'));
after(() => fs.rmSync(home, { recursive: true, maxRetries: 10 }));

test("Vite reloads a module, with its default settings", async (t) => {
  await startVite(t);
  const tab = await newTab(t);
  await Promise.all([viteConnects(tab), logIn(tab, shop.preview)]);
  await tab.getByText("First draft").waitFor();
  await tab.evaluate(() => (window.samePage = true));
  setGreeting("Second draft");
  await tab.getByText("Second draft").waitFor();
  assert.equal(await tab.evaluate(() => window.samePage), true);

  assert.equal((await tab.goto(shop.plainpreview)).status(), 403);
  assert.match(await tab.innerText("body"), /This host .* is not allowed/);
});

test("JupyterLab runs code in a kernel, with its default host settings", async (t) => {
  await startJupyter(t);
  const tab = await newTab(t);
  await logIn(tab, `${shop.lab}/lab/tree/sums.ipynb`);
  await tab.getByText("| Idle").waitFor();
  await tab.locator(".jp-Cell .cm-content").fill("print('answer', 6 * 7)");
  await tab.keyboard.press("Shift+Enter");
  await tab.locator(".jp-OutputArea").getByText("answer 42").waitFor();
  await screenshot(tab, "JupyterLab");

  const other = await tab.context().newPage();
  assert.equal((await other.goto(`${shop.plainlab}/lab`)).status(), 403);
  assert.match(await other.title(), /Jupyter/);
});

test("code-server has a terminal whose links open ports, and shows a preview that was never opened", async (t) => {
  await Promise.all([startVite(t), startCodeServer(t)]);
  const tab = await newTab(t);
  await logIn(tab, shop.editor);
  await tab.getByRole("treeitem", { name: "main.js" }).waitFor();

  await run(tab, "Terminal: Create New Terminal");
  const terminal = tab.locator(".terminal .xterm-rows");
  await terminal.getByText(/[$#]/).first().waitFor();
  // A terminal that has only just started may drop keys.
  await eventually("the shell answers", async () => {
    await tab.locator(".terminal .xterm-helper-textarea").pressSequentially("echo answer $((6 * 7))\n");
    return appearsSoon(terminal.getByText("answer 42").first());
  });

  const port = scene.ports.unlisted;
  await startApp(port);
  await tab.locator(".terminal .xterm-helper-textarea").pressSequentially(`echo http://localhost:$((${port}))/\n`);
  await terminal.getByText(`localhost:${port}/`).waitFor();
  const [opened] = await Promise.all([tab.context().waitForEvent("page"), run(tab, "Terminal: Open Last URL Link")]);
  await opened.getByRole("button", { name: "Open the port" }).click();
  await shows(opened, "Hello, ana@example.com");
  assert.match(opened.url(), new RegExp(`^https://shop-${port}-`));
  await opened.close();

  await run(tab, "Simple Browser: Show");
  await tab.getByPlaceholder("https://example.com").fill(shop.preview);
  await Promise.all([viteConnects(tab), tab.keyboard.press("Enter")]);
  const simpleBrowser = tab.frameLocator("iframe.webview").frameLocator("#active-frame");
  const preview = simpleBrowser.frameLocator("iframe");
  await preview.getByText("First draft").waitFor();
  setGreeting("Second draft");
  await preview.getByText("Second draft").waitFor();
  await screenshot(tab, "code-server");

  await loseSession(tab, shop.preview);
  await Promise.all([viteConnects(tab), simpleBrowser.getByTitle("Reload").click()]);
  await preview.getByText("Second draft").waitFor();
});

test("three keys a minute keep code-server and JupyterLab awake, and their untouched tabs let them sleep", async (t) => {
  const [editor, lab] = [await newTab(t), await newTab(t)];
  const [urls] = await Promise.all([cue("publish-sleepers"), startCodeServer(t), startJupyter(t)]);
  await logIn(lab, `${urls.lab.app}/lab/tree/sums.ipynb`);
  await logIn(editor, urls.editor.app);
  // Each app gets a job that keeps printing.
  await lab.getByText("| Idle").waitFor();
  await lab.locator(".jp-Cell .cm-content").fill("import time\nwhile True: print('tick', 6 * 7); time.sleep(2)");
  await lab.keyboard.press("Shift+Enter");
  await lab.locator(".jp-OutputArea").getByText("tick 42").waitFor();
  await editor.getByRole("treeitem", { name: "index.html" }).waitFor();
  await run(editor, "Simple Browser: Show");
  await editor.getByPlaceholder("https://example.com").fill("about:blank");
  await editor.keyboard.press("Enter");
  const inWebview = editor.frameLocator("iframe.webview").frameLocator("#active-frame").locator("input");
  await inWebview.waitFor();
  await run(editor, "Terminal: Create New Terminal");
  const inTerminal = editor.locator(".terminal .xterm-helper-textarea").last();
  await eventually("the job prints", async () => {
    await inTerminal.pressSequentially("while sleep 2; do echo tick $((6 * 7)); done\n");
    return appearsSoon(editor.locator(".terminal .xterm-rows").getByText("tick 42").first());
  });

  // With an idle time of 30 s, a workspace sleeps if any one of these keys is missed.
  const inCell = lab.locator(".jp-Cell .cm-content").last();
  const type = (where) => Promise.all([where.press("a"), inCell.press("a")]);
  await type(inTerminal);
  await Promise.all([cue("allow-sleep"), sleep(20_000)]);
  for (const where of [inWebview, inTerminal]) await Promise.all([type(where), sleep(20_000)]);
  await cue("await-sleep");
  for (const tab of [editor, lab]) await tab.getByText("may have gone to sleep").waitFor();
  await screenshot(editor, "code-server asleep");
});
