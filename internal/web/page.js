"use strict";
const dataOf = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const task = dataOf("task") ?? {};
const calls = task.calls ?? [];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const element = (name, properties) => Object.assign(document.createElement(name), properties);

// A browser may deny access to storage. Only the URL's fragment and the values of a refused form are then lost.
function save(key, value) {
  try {
    sessionStorage.setItem("workspace-routing:" + key, value);
  } catch {}
}

function take(key) {
  try {
    const value = sessionStorage.getItem("workspace-routing:" + key);
    sessionStorage.removeItem("workspace-routing:" + key);
    return value;
  } catch {
    return null;
  }
}

// request returns null if there is no response that this page may read. The timeout is longer than a sidecar waits for an app.
const request = (url, options) => fetch(url, { cache: "no-store", signal: AbortSignal.timeout(15000), ...options }).catch(() => null);

function showTexts({ title, text, advice }) {
  document.title = document.querySelector("h1").textContent = title;
  document.getElementById("text").textContent = text;
  document.getElementById("advice").textContent = advice;
}

// A waiting page whose session has ended must not reload itself. That would start a login, and could undo a sign-out in another tab.
function stopWaiting() {
  const card = document.querySelector("main");
  const logIn = element("a", { href: location.href, textContent: "Log in again" });
  // Following a link to the same URL does not load it again if it has a fragment.
  logIn.onclick = (event) => {
    event.preventDefault();
    location.reload();
  };
  const actions = element("div", { className: "actions" });
  actions.append(logIn);
  document.title = "Your session has ended";
  card.className = "card idle";
  card.replaceChildren(
    card.querySelector(".sign"),
    element("h1", { textContent: document.title }),
    element("p", { role: "alert", textContent: "You are no longer logged in, so this page has stopped waiting." }),
    actions,
    ...card.querySelectorAll("footer"),
  );
}

// pauseBetweenPolls is short while a start is under way, and long in a tab that nobody looks at. It ends when the tab is shown.
function pauseBetweenPolls(isQuick, usual) {
  const isYoung = performance.now() < 5 * 60_000;
  const ms = document.hidden ? (isYoung ? 2000 : 30_000) : isQuick && isYoung ? Math.min(usual, 200) : usual;
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, ms);
  });
}

const tasks = {
  leave() {
    location.replace(self === top ? task.next : task.inFrame);
  },

  async arrive() {
    const saved = take(task.page);
    const requests = calls.map((call) => fetch(call.url, { mode: "no-cors", credentials: "include", keepalive: true }));
    // The timeout keeps a host that hangs from blocking the login.
    await Promise.race([Promise.allSettled(requests), sleep(5000)]);
    location.replace(task.next + (location.hash || saved || ""));
  },

  async await() {
    for (;;) {
      await sleep(2000);
      const status = (await request(task.page))?.status;
      if (status === 401) return stopWaiting();
      // After a 403, the reloaded page says why access has ended.
      if (status === 204 || status === 403) return location.reload();
    }
  },

  async wait() {
    const rendered = { title: document.title, text: document.getElementById("text").textContent, advice: document.getElementById("advice").textContent };
    for (let pause = 100; ; pause = Math.min(pause * 1.1, 2000)) {
      const response = await request(task.page, { headers: { Accept: "application/json" } });
      if (response?.status === 401) return stopWaiting();
      const progress = response?.ok ? await response.json().catch(() => null) : null;
      if (progress?.next) {
        // A sidecar and the catch-all let any origin read their responses. A router's error page and an app do not.
        const probed = progress.probe ? await request(progress.probe) : null;
        const status = probed?.status ?? (progress.proxied ? 0 : 204);
        if (status === 204 && !(progress.catchAll && (await request(progress.catchAll))?.status === 503)) {
          return location.replace(progress.next.includes("#") ? progress.next : progress.next + location.hash);
        }
        showTexts(status === 502 ? progress.ifSilent : rendered);
      }
      if (progress && progress.digest !== task.digest) return location.reload();
      await pauseBetweenPolls(progress?.quick, pause);
    }
  },

  signOut() {
    document.querySelectorAll("li").forEach(async (item, i) => {
      // The link is only for a browser without scripts.
      const [link, outcome] = item.children;
      link.replaceWith(element("b", { textContent: link.textContent }));
      outcome.textContent = "signing out…";
      const response = await request(calls[i].url, { method: "POST", body: new URLSearchParams({ token: calls[i].token }), credentials: "include", keepalive: true });
      outcome.textContent = response?.ok ? "signed out" : "no answer: it may be stopped, or too old to be told";
    });
  },

  keepForm() {
    save("form:" + task.page, JSON.stringify(task.fields));
  },
};

// restoreForm fills in the form whose fields keepForm has saved. The field "do" has that form's id.
function restoreForm(fields) {
  const form = document.forms[fields.find(({ name }) => name === "do")?.value];
  if (!form) return;
  for (const { name, value } of fields) {
    const field = form.elements.namedItem(name);
    if (field?.type === "checkbox") field.checked = true;
    else if (field) field.value = value;
  }
  form.querySelector("h2").after(element("p", { className: "wide unsent", role: "status", textContent: "This has not been saved. Check it, and send it again." }));
  form.scrollIntoView();
}

const localTime = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
for (const time of document.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
// The sentences that a terminal shows too have their times in UTC.
for (const text of document.querySelectorAll("#text, .card > p > small, .why > p:first-child, .sleep > p")) {
  text.textContent = text.textContent.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d) UTC/g, (_, day, time) => localTime(`${day}T${time}Z`));
}

if (dataOf("returnTo") && location.hash) save(dataOf("returnTo"), location.hash);
tasks[task.name]?.();
if (!task.name && document.forms.length > 0) restoreForm(JSON.parse(take("form:" + location.pathname) ?? "[]"));
// After this, reloading the response to a form, or going back to it, does not send the form again. WebKit's reload does, but to the new URL.
const afterForm = document.querySelector("[data-after-form]")?.dataset.afterForm;
if (afterForm) history.replaceState(null, "", afterForm);

// Redirects preserve a fragment only if the form's action has it.
if (location.hash) for (const form of document.querySelectorAll(".actions form")) form.setAttribute("action", form.getAttribute("action") + location.hash);
// Such a link opens in a new tab, while this tab goes on to a waiting page. WebKit drops a link's own new tab if the page leaves too soon.
for (const link of document.querySelectorAll("a[data-then]")) {
  link.onclick = (event) => {
    event.preventDefault();
    open(link.href, "_blank", "noopener");
    location.assign(link.dataset.then);
  };
}
for (const code of document.querySelectorAll(".copy code")) {
  const button = element("button", { type: "button", textContent: "Copy", ariaLive: "polite" });
  // If the browser denies access to the clipboard, select the text so that the user can copy it.
  const select = () => getSelection().selectAllChildren(code);
  button.onclick = () => navigator.clipboard.writeText(code.textContent).then(() => (button.textContent = "Copied"), select);
  button.onblur = () => (button.textContent = "Copy");
  code.after(button);
}
