// The login service's own pages, as an owner, a guest and a stranger meet them. TestBrowserPortal sets the scene.
const assert = require("node:assert/strict");
const { before } = require("node:test");
const { startApp } = require("./app.js");
const { scene, shows, click, open, addFrame, fillForm, cue, eventually, look } = require("./stage.js");
const { home, manage, bookmark, sessions, scenario, button, card, listed, links, greets, loads, visit, submit } = require("./people.js");

const { shop, notes, blog, wiki, neighbour } = scene.urls;
// Leo is one of the people of shop, and Noor is named on previews only. Notes is Maya's alone until she shares it.
const [owner, member, guest, stranger] = ["maya", "leo", "noor", "zed"];
const nothingHere = "There is nothing here for you";

let seenAtPort;
before(async () => {
  await startApp(scene.ports.app);
  seenAtPort = await startApp(scene.ports.unlisted);
});

// refusal returns all that someone learns from a URL. That leaves out the URL itself, to which a switch of account returns.
async function refusal(tab, url, heading = nothingHere) {
  const answer = await tab.goto(url);
  await shows(tab, heading);
  const { pathname, search } = new URL(tab.url());
  const text = (await answer.text()).replace(encodeURIComponent(pathname + search), "").replace(JSON.stringify(pathname + search), "");
  return [answer.status(), text];
}

async function tabTo(tab, target) {
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    assert.ok(presses < 40, `Tab does not reach ${target}`);
    await tab.keyboard.press("Tab");
  }
  assert.notEqual(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "none");
}

scenario("the list shows an owner each phase, its cause, who has access and how to connect", async (as) => {
  const tab = await as(owner, { permissions: ["clipboard-read", "clipboard-write"] });
  await tab.goto(home);
  assert.deepEqual(await listed(tab), ["blog", "notes", "reports", "shop", "site", "wiki", "neighbour"]);
  const { hostname, port } = new URL(home);
  const sshHost = `shop.${scene.namespace}.ssh-${port}.${hostname}`;
  assert.deepEqual(await links(card(tab, "shop")), { editor: shop.editor, preview: shop.preview, "Open in VS Code": `vscode://vscode-remote/ssh-remote+${sshHost}/` });
  assert.match(await card(tab, "shop").innerText(), /Ready.*maya@example.com \(owner\), leo@example.com, group payments\s+preview\s+noor@example.com/s);
  assert.match(await card(tab, "wiki").innerText(), /Stopped.*It is stopped/s);
  assert.deepEqual(Object.values(await links(card(tab, "wiki"))), ["editor", "preview"].map((name) => new URL(bookmark(`wiki/${name}`)).pathname));
  assert.equal(await card(tab, "wiki").getByRole("link", { name: "Start it" }).getAttribute("href"), `https://start.example.com/${scene.namespace}/wiki`);
  assert.match(await card(tab, "reports").innerText(), /Failed.*cannot be served.*Waiting alone will not help. Its owner has to correct/s);
  assert.match(await card(tab, "neighbour").innerText(), /shared with you by omar@example.com/);
  assert.equal(await card(tab, "neighbour").getByRole("link", { name: /^Share/ }).count(), 0);
  assert.match(await card(tab, "site").innerText(), /web\s+anyone, with no login/);
  await look(tab, "home owner");

  await button(card(tab, "shop"), /^Copy/).click();
  await card(tab, "shop").getByText("Copied").waitFor();
  assert.equal(await tab.evaluate(() => navigator.clipboard.readText()), `ssh ${sshHost}`);
  await click(card(tab, "shop"), "editor");
  await greets(tab, owner);

  await tab.goto(manage("site"));
  assert.match(await tab.innerText(".shares"), /It does not work. The workspace has no endpoint "edtior"/);
  await look(tab, "workspace with a share that fails");
  await tab.goto(manage("reports"));
  await look(tab, "workspace failed");
});

scenario("the list shows a guest only their endpoints, and a stranger nothing", async (as) => {
  const tab = await as(guest);
  await tab.goto(home);
  assert.deepEqual(await listed(tab), ["blog", "reports", "shop", "wiki"]);
  assert.deepEqual(await links(card(tab, "shop")), { preview: shop.preview });
  await look(tab, "home guest");
  for (const url of [home, manage("shop"), manage("reports")]) {
    await tab.goto(url);
    assert.doesNotMatch(await tab.locator("main").innerHTML(), /editor|ssh|leo@|payments|example\.org|method="post"/);
  }
  await tab.goto(manage("shop"));
  await look(tab, "workspace guest");

  const other = await as(stranger);
  await visit(other, home, "You have no workspaces yet");
  await look(other, "home empty");
  await visit(other, `${home}?q=shop`, "Nothing matches “shop”");
  assert.deepEqual(await refusal(other, manage("shop")), await refusal(other, manage("never-made")));
});

scenario("the list has pages and a search, and works by keyboard up to signing out", async (as) => {
  const tab = await as();
  await open(tab, `${home}?q=LAB`);
  await fillForm(tab, "pat");
  await tab.waitForURL(`${home}?q=LAB`);
  assert.equal((await listed(tab)).length, 20);
  assert.equal(await tab.getByRole("navigation").count(), 0);
  assert.match(await card(tab, "lab-01").innerText(), /Preparing.*check (its|the) routing class/s);

  await loads(tab, () => click(tab, "Show them all"));
  await tab.getByText("Page 1 of 2").waitFor();
  await loads(tab, () => tab.getByRole("link", { name: "Next" }).press("Enter"));
  assert.match((await listed(tab)).join(), /^odd-o+$/);
  await look(tab, "home last page with odd names");

  await tabTo(tab, tab.getByRole("searchbox"));
  await loads(tab, () => tab.keyboard.type("07 idle\n"));
  assert.deepEqual(await listed(tab), ["lab-07"]);
  await look(tab, "home search");
  await tabTo(tab, tab.getByRole("link", { name: /^Share/ }));
  await loads(tab, () => tab.keyboard.press("Enter"));
  await shows(tab, "lab-07");
  await look(tab, "workspace preparing");

  await tabTo(tab, button(tab, "Sign out"));
  await tab.keyboard.press("Enter");
  await shows(tab, "You are signed out of the login service");
  await post(tab, manage("notes"), { do: "open", target: "5173" });
  await shows(tab, "You are not logged in");
  await look(tab, "form after signing out");
});

scenario("markup in names, searches and forms stays text", async (as) => {
  const markup = '"><img src=x onerror=alert(1)>';
  const tab = await as("<b>bold</b>");
  await tab.goto(home);
  assert.ok((await tab.innerText("header")).includes("<b>bold</b>@example.com"));
  assert.ok((await tab.innerText("article")).includes(`group ${markup}`));
  assert.equal(await tab.locator("img, header b, dd b").count(), 0);
  await visit(tab, `${home}?q=${encodeURIComponent(markup)}`, `Nothing matches “${markup}”`);
  assert.equal(await tab.getByRole("searchbox").inputValue(), markup);
  await look(tab, "home no match");

  const hers = await as(owner);
  await hers.goto(manage("notes"));
  await submit(hers, "Share with people", { People: markup, Groups: `</textarea>${markup}`, What: "editor", "How long": "1 day" }, "Share");
  assert.match(await hers.getByRole("alert").innerText(), /<img src=x onerror=alert\(1\)>.* is not one email address/);
  const kept = await hers.getByRole("form", { name: "Share with people" }).evaluate((form) => Object.fromEntries(new FormData(form)));
  assert.deepEqual(kept, { users: markup, groups: `</textarea>${markup}`, note: "", target: "editor", for: "24h0m0s" });
  await look(hers, "workspace refused form");

  await click(hers, "Back to the form");
  await submit(hers, "Share with people", { People: "" }, "Share");
  assert.ok((await hers.innerText(".shares")).includes(`group </textarea>${markup}`));
  assert.equal(await hers.locator("img").count(), 0);
  await loads(hers, () => button(hers, /^Take back/).click());
});

scenario("the owner shares one endpoint by keyboard, and takes it back", async (as) => {
  const [tab, guests, strangers] = [await as(owner), await as(guest), await as(stranger)];
  await visit(guests, notes.preview, "You have no access");
  await tab.goto(manage("notes"));
  await look(tab, "workspace owner");
  await tabTo(tab, tab.getByRole("textbox", { name: "People" }));
  await loads(tab, () => tab.keyboard.type("Noor <noor@example.com>, kim@example.com\n"));
  assert.match(await tab.innerText(".shares"), /preview is shared with noor@example.com, kim@example.com until/);
  const hours = (Date.parse(await tab.locator(".shares time").getAttribute("datetime")) - Date.now()) / 3600_000;
  assert.equal(Math.round(hours), 8);
  assert.ok((await tab.innerText(".shares")).includes(bookmark("notes/preview")));
  await look(tab, "workspace shared");

  // The sidecar's files are as they were.
  await visit(guests, notes.editor, "You have no access");
  await visit(strangers, notes.preview, "You have no access");
  await guests.goto(home);
  assert.deepEqual(await links(card(guests, "notes")), { preview: notes.preview });
  assert.match(await card(guests, "notes").innerText(), /until \d+ \w+ \d{4}/);
  assert.doesNotMatch(await card(guests, "notes").innerText(), /kim@/);
  await look(guests, "home guest with a share");
  await click(card(guests, "notes"), "preview");
  await greets(guests, guest);

  await cue("kubelet");
  await tabTo(tab, button(tab, /^Take back/));
  await loads(tab, () => tab.keyboard.press("Enter"));
  assert.equal(await tab.locator(".shares").count(), 0);
  await cue("kubelet");
  await visit(guests, notes.preview, "You have no access");
  await visit(guests, manage("notes"), nothingHere);
});

scenario("only the owner's form changes who has access", async (as) => {
  for (const [person, answer] of [[guest, /Only the workspace's owner, maya@example.com/], [stranger, /nothing here for you/], [member, /Only the workspace's owner/]]) {
    const tab = await as(person);
    await tab.goto(manage("shop"));
    assert.deepEqual(await tab.locator("main form").evaluateAll((forms) => forms.map((form) => form.ariaLabel)), person === member ? ["Open a port"] : []);
    if (person === member) await look(tab, "workspace member");
    await post(tab, manage("shop"), { do: "share", target: "editor", users: "zed@example.com" });
    assert.match(await tab.innerText("main"), answer);
    assert.equal(await tab.locator(".shares").count(), 0);
  }
});

// post sends a form that the page does not have.
function post(tab, action, fields) {
  return loads(tab, () => tab.evaluate(([action, fields]) => {
    const form = document.body.appendChild(Object.assign(document.createElement("form"), { action, method: "post" }));
    for (const [name, value] of Object.entries(fields)) form.append(Object.assign(document.createElement("input"), { name, value }));
    form.submit();
  }, [action, fields]));
}

scenario("a link is shown once, and opens one endpoint to someone with no account until it is taken back", async (as, log) => {
  const [tab, holder] = [await as(owner), await as()];
  await tab.goto(manage("notes"));
  await submit(tab, "Make a link", { What: "preview", "How long": "1 hour" }, "Make a link");
  const link = await tab.locator(".made code").innerText();
  const secret = new URL(link).searchParams.get("token");
  await look(tab, "workspace link made");
  await tab.goto(manage("notes"));
  assert.match(await tab.innerText(".shares"), /anyone with its link/);
  assert.ok(!(await tab.content()).includes(secret));

  log.requests.length = 0;
  await visit(holder, link.slice(0, -1), "This link does not work");
  await look(holder, "link does not work");
  await open(holder, link);
  await holder.getByRole("heading", { name: "Hello" }).waitFor();
  assert.equal(holder.url(), `${notes.preview}/`);
  assert.deepEqual(log.requests.filter((url) => url.startsWith(scene.issuer)), []);
  const other = await holder.context().newPage();
  await visit(other, link.replace(notes.preview, notes.editor), "This link does not work");
  for (const url of [notes.editor, home]) await visit(other, url, "Sign-in");

  await cue("kubelet");
  await loads(tab, () => button(tab, /^Take back/).click());
  await cue("kubelet");
  await visit(holder, notes.preview, "This link no longer works");
  await look(holder, "link taken back");
  await holder.reload();
  await shows(holder, "This link no longer works");
  await visit(holder, link, "This link does not work");
});

scenario("a webhook's address is shown once, and opens one path with no cookie until it is taken back", async (as) => {
  const [tab, holder] = [await as(owner), await as()];
  await tab.goto(manage("notes"));
  await submit(tab, "Let a webhook in", { Path: "/hooks/../admin", What: "preview" }, "Make the address");
  assert.match(await tab.getByRole("alert").innerText(), /none of only dots/);
  await click(tab, "Back to the form");
  await submit(tab, "Let a webhook in", { Path: "hooks/git", Note: "The forge" }, "Make the address");
  const [link, header] = await tab.locator(".made code").allInnerTexts();
  const secret = header.replace("X-Workspace-Token: ", "");
  assert.equal(link, `${notes.preview}/.workspace-routing/link/${secret}/hooks/git`);
  await look(tab, "workspace path link made");
  await tab.goto(manage("notes"));
  assert.match(await tab.innerText(".shares"), /\/hooks\/git.*The forge/s);
  assert.ok(!(await tab.content()).includes(secret));

  await cue("kubelet");
  await eventually("the link works", async () => (await holder.goto(link)).status() === 200);
  assert.deepEqual(await holder.context().cookies(), []);
  await visit(holder, link.replace("/git", "/other"), "This link does not allow that");
  await look(holder, "path link elsewhere");
  await loads(tab, () => button(tab, /^Take back/).click());
  await cue("kubelet");
  await visit(holder, link, "This link does not work");
});

scenario("a port opens after one click, for the workspace's own people until it is shared, and closes", async (as) => {
  const [tab, members, guests, strangers] = [await as(owner), await as(member), await as(guest), await as(stranger)];
  const port = scene.ports.unlisted;
  const address = bookmark(`shop/${port}/open/file?a=b`);
  await visit(tab, `${address}#top`, `Open port ${port} of shop?`);
  await look(tab, "port question");
  await visit(members, address, `Open port ${port} of shop?`);
  await visit(guests, address, "You have no access");
  await visit(strangers, address, nothingHere);

  await button(tab, "Open the port").click();
  await greets(tab, owner);
  const { origin } = new URL(tab.url());
  assert.equal(tab.url(), `${origin}/open/file?a=b#top`);
  assert.ok(!Object.values(shop).includes(origin));
  assert.deepEqual(seenAtPort.filter(({ url }) => !url.startsWith("/.workspace-routing/")).map(({ url, headers }) => [url, headers.host]), [["/open/file?a=b", `localhost:${port}`]]);
  await open(members, address);
  await greets(members, member);
  for (const other of [guests, strangers]) await visit(other, origin, "You have no access");

  await tab.goto(manage("shop"));
  assert.equal((await links(tab))[`Port ${port}`], origin);
  await submit(tab, "Share with people", { People: "noor@example.com", What: `Port ${port}` }, "Share");
  await look(tab, "workspace with a port");
  await open(guests, address);
  await greets(guests, guest);

  await loads(tab, () => button(tab, `Close Port ${port}`).click());
  assert.equal(await tab.locator(".shares").count(), 0);
  await eventually("the port's host is gone", () => guests.evaluate(async () => (await fetch("/user")).status === 503));
  await visit(guests, origin, "You have no access");
  await visit(strangers, origin, nothingHere);

  await visit(members, `${origin}/open/again?a=b#top`, `Open port ${port} of shop?`);
  await button(members, "Open the port").click();
  await greets(members, member);
  assert.equal(members.url(), `${origin}/open/again?a=b#top`);
  await members.goto(manage("shop"));
  await loads(members, () => button(members, `Close Port ${port}`).click());
  assert.equal(await members.locator(".shares").count(), 0);
});

scenario("the form opens a port too, but not the sidecar's", async (as) => {
  const tab = await as(owner);
  await tab.goto(manage("notes"));
  await submit(tab, "Open a port", { Port: String(scene.ports.sidecar) }, "Open the port");
  assert.match(await tab.getByRole("alert").innerText(), /login/);
  await look(tab, "workspace refused port");
  await submit(tab, "Open a port", { Port: String(scene.ports.unlisted) }, "Open the port");
  const still = await as(owner, { javaScriptEnabled: false });
  await visit(still, `${home}wait/${scene.namespace}/notes/${scene.ports.unlisted}`, `Port ${scene.ports.unlisted} of notes is opening`);
  await look(still, "port opening");
  // The page is from before the port had an address.
  await click(tab, `Port ${scene.ports.unlisted}`);
  await greets(tab, owner);
  await tab.goto(manage("notes"));
  await loads(tab, () => button(tab, /^Close/).click());
});

scenario("a stopped workspace says so, and goes on to the URL that was asked for once it answers", async (as) => {
  const [tab, guests] = [await as(), await as(guest)];
  const url = `${blog.editor}/deep/link?a=b%20c`;
  await open(tab, url);
  await fillForm(tab, owner);
  await shows(tab, "blog is stopped");
  assert.equal(await tab.getByRole("link", { name: "Start it" }).getAttribute("href"), `https://start.example.com/${scene.namespace}/blog`);
  await look(tab, "stopped");
  await visit(guests, `${blog.preview}/page#top`, "blog is stopped");
  const marked = await tab.context().newPage();
  await visit(marked, bookmark("blog/preview/open/page"), "blog is stopped");

  await cue("start-without-pod");
  for (const each of [tab, guests, marked]) await shows(each, "blog is starting");
  assert.equal(await tab.getByRole("link", { name: "Try it now" }).getAttribute("href"), url);
  await look(tab, "starting");
  await cue("run-pod");
  for (const [each, person, at] of [[tab, owner, url], [guests, guest, `${blog.preview}/page#top`], [marked, owner, `${blog.preview}/open/page`]]) {
    await greets(each, person);
    assert.equal(each.url(), at);
  }
});

scenario("a stranger cannot tell a stopped workspace from an unknown one, and a script gets a status", async (as) => {
  const unknown = wiki.editor.replace(/\/\/[^.]+/, "//never-made");
  const [tab, guests, strangers] = [await as(owner), await as(guest), await as(stranger)];
  assert.deepEqual(await refusal(strangers, wiki.editor), await refusal(strangers, unknown));
  assert.equal((await refusal(strangers, wiki.preview))[0], 404);
  await look(strangers, "nothing here");
  await refusal(guests, wiki.editor, "You have no access");
  await refusal(tab, unknown);
  await tab.goto(manage("wiki"));
  await look(tab, "workspace stopped");

  await open(tab, shop.editor);
  await greets(tab, owner);
  const [stopped, missing] = await tab.evaluate((urls) => Promise.all(urls.map(async (url) => {
    const answer = await fetch(url);
    return `${answer.status} ${await answer.text()}`;
  })), [wiki.editor, unknown]);
  assert.match(stopped, /^503 No workspace answers/);
  assert.equal(missing, stopped);

  // Switching signs the stranger out, which also ends the saved copy of their cookie.
  sessions.delete(stranger);
  await click(strangers, "Switch account");
  await fillForm(strangers, guest);
  await shows(strangers, "wiki is stopped");
});

scenario("a bookmark leads to an endpoint, for those who may open it", async (as) => {
  const [tab, guests, strangers] = [await as(owner), await as(guest), await as(stranger)];
  for (const [each, person, from, to] of [
    [tab, owner, "shop", `${shop.editor}/`],
    [tab, owner, "shop/preview/a%2Fb?c=d#top", `${shop.preview}/a%2Fb?c=d#top`],
    [guests, guest, "shop", `${shop.preview}/`],
  ]) {
    await open(each, bookmark(from));
    await greets(each, person);
    assert.equal(each.url(), to);
  }
  assert.deepEqual(await refusal(guests, bookmark("shop/editor"), "You have no access"), await refusal(guests, bookmark("shop/never-made"), "You have no access"));
  assert.match(await guests.innerText("main"), /This endpoint is not shared with you/);
  await look(guests, "bookmark not shared");
  assert.deepEqual(await refusal(strangers, bookmark("shop/preview")), await refusal(strangers, bookmark("never-made/preview")));

  await visit(tab, bookmark("shop/ssh"), "ssh of shop is not a web page");
  assert.match(await tab.innerText(".copy code"), /^workspace-routing connect /);
  await look(tab, "bookmark of a tcp port");
  await open(tab, bookmark("shop/never-made"));
  await tab.getByText('has no public endpoint "never-made"').waitFor();
  await look(tab, "bookmark of no endpoint");
  await visit(tab, bookmark("reports/editor"), "reports has no address");
  await look(tab, "bookmark of a failed workspace");
});

scenario("a workspace's page can neither post the forms nor frame the pages", async (as, log) => {
  const tab = await as(owner);
  const terminal = `${home}terminal?challenge=${"a".repeat(43)}`;
  const forms = [[manage("notes"), { do: "share", target: "editor", users: "omar@example.com" }], [bookmark("notes/5173"), {}], [terminal, {}], [`${home}logout`, {}]];
  for (const from of [neighbour.editor, notes.editor]) {
    await open(tab, from);
    await greets(tab, owner);
    for (const url of [home, manage("notes"), bookmark("notes/5173"), terminal]) {
      const frame = await addFrame(tab, url);
      await eventually(`the browser refuses ${url} in a frame`, () => log.complaints.length > 0);
      assert.match(log.complaints.pop(), /frame-ancestors/);
      assert.equal(frame.url(), "chrome-error://chromewebdata/");
    }
    await assert.rejects(tab.evaluate((url) => fetch(url, { credentials: "include" }), home), /Failed to fetch/);
    for (const [action, fields] of forms) {
      await tab.goto(from);
      const [request] = await Promise.all([tab.waitForRequest(action), post(tab, action, fields)]);
      await shows(tab, "This request was blocked");
      if (from === neighbour.editor) assert.ok(await request.headerValue("cookie"), "SameSite would have stopped it anyway");
    }
  }
  await look(tab, "form blocked");
  await visit(tab, manage("notes"), "Who has access");
  assert.equal(await tab.locator(".shares").count(), 0);
});
