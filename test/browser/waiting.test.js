// Bookmarks of workspaces whose pods come late, on a router with no catch-all. TestBrowserWaiting sets the scene.
const assert = require("node:assert/strict");
const { startApp } = require("./app.js");
const { scene, shows, cue, eventually, look } = require("./stage.js");
const { home, bookmark, scenario, card, visit } = require("./people.js");

scenario("a bookmark waits until the app answers, and asks the app for nothing of its own before", async (as, log) => {
  const [editor, site] = [await as("ana"), await as("payal")];
  const [docs, list] = [await site.context().newPage(), await editor.context().newPage()];
  const rest = "/once?code=a%20b#top";
  await visit(editor, bookmark(`late/editor${rest}`), "late is stopped");
  assert.match(await editor.innerText("main"), /Its owner has to start it, in the tool that created it/);
  await look(editor, "stopped with no start link");
  await visit(site, bookmark(`late/site${rest}`), "late is stopped");
  await visit(docs, bookmark(`plain/docs${rest}`), "plain is stopped");

  const polls = (name) => log.requests.filter((url) => url.includes(`/wait/${scene.namespace}/${name}`)).length;
  // stays checks that a tab has not left after several more polls.
  async function stays(tab, name, heading) {
    await shows(tab, heading);
    const before = polls(name);
    await eventually(`the page for ${name} has polled again`, () => polls(name) > before + 3 || !tab.url().startsWith(home));
    assert.ok(tab.url().startsWith(home), `it has left for ${tab.url()}`);
  }

  const { late, plain } = await cue("start-without-pods");
  await Promise.all([stays(editor, "late/editor", "late is starting"), stays(site, "late/site", "late is starting"), stays(docs, "plain/docs", "plain is starting")]);
  await look(editor, "starting with no pod");
  await list.goto(home);
  assert.match(await card(list, "late").innerText(), /Preparing.*no ready pod yet. Waiting should be enough/s);
  // This bookmark is opened when the routing is already Ready.
  await visit(list, bookmark("late/editor/second"), "late is starting");

  await cue("run-pod-without-apps");
  await Promise.all([stays(editor, "late/editor", "editor of late does not answer"), stays(site, "late/site", "site of late does not answer")]);
  assert.match(await site.innerText("main"), new RegExp(`nothing listens on port ${scene.ports.site}`));
  await look(site, "open endpoint with no listener");

  // The editor answers with a 503 of its own.
  const seen = [await startApp(scene.ports.editor, 503), await startApp(scene.ports.site), await startApp(scene.ports.docs)];
  await cue("run-plain-pod");
  for (const [tab, url, person] of [[editor, late.editor + rest, "ana@example.com"], [site, late.site + rest, "nobody"], [docs, plain.docs + rest, "nobody"]]) {
    await shows(tab, `Hello, ${person}`);
    assert.equal(tab.url(), url);
  }
  await shows(list, "Hello, ana@example.com");
  const asked = seen.map((requests) => requests.map(({ url }) => url).filter((url) => url !== "/.workspace-routing/app").sort());
  assert.deepEqual(asked, [["/once?code=a%20b", "/second"], ["/once?code=a%20b"], ["/once?code=a%20b"]]);
});
