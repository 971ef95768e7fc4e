"use strict";
const task = JSON.parse(document.getElementById("task")?.textContent ?? "{}");
const calls = task.calls ?? [];
const fragmentKey = "workspace-routing:" + task.page;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A browser may deny access to storage. Only the URL's fragment is then lost.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

// A sidecar and the catch-all allow CORS for any origin, so a response that cannot be read comes from an app.
async function responds({ probe, proxied }) {
  const response = await fetch(probe, { cache: "no-store", signal: AbortSignal.timeout(5000) }).catch(() => null);
  return proxied ? response?.status === 204 : response?.status !== 503;
}

// A waiting page whose session has ended must not reload itself. That would start a login, and could undo a sign-out in another tab.
function stopWaiting() {
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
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

const tasks = {
  leave() {
    if (location.hash) withStorage((storage) => storage.setItem(fragmentKey, location.hash));
    location.replace(self === top ? task.next : task.inFrame);
  },

  async arrive() {
    const fragment = location.hash || withStorage((storage) => storage.getItem(fragmentKey)) || "";
    withStorage((storage) => storage.removeItem(fragmentKey));
    const requests = calls.map((call) => fetch(call.url, { mode: "no-cors", credentials: "include", keepalive: true }));
    // The timeout keeps a host that hangs from blocking the login.
    await Promise.race([Promise.allSettled(requests), sleep(5000)]);
    location.replace(task.next + fragment);
  },

  async await() {
    for (;;) {
      await sleep(2000);
      const response = await fetch(location.href, { method: "HEAD", redirect: "manual", cache: "no-store" }).catch(() => null);
      // The header tells the sidecar's 401 from an app's own.
      if (response?.status === 401 && response.headers.get("WWW-Authenticate") === 'Cookie realm="workspace"') return stopWaiting();
      if (response && response.status < 502) return location.reload();
    }
  },

  async wait() {
    for (let pause = 100; ; pause = Math.min(pause * 1.1, 2000)) {
      const response = await fetch(task.page, { headers: { Accept: "application/json" }, cache: "no-store" }).catch(() => null);
      if (response?.status === 401) return stopWaiting();
      const progress = response?.ok ? await response.json().catch(() => null) : null;
      if (progress?.next && (await responds(progress))) {
        return location.replace(progress.next.includes("#") ? progress.next : progress.next + location.hash);
      }
      // Once there is an address, reload to show it as a link, in case the probe cannot detect that it responds.
      if (progress && (progress.title !== document.title || (progress.next && !task.next))) return location.reload();
      await sleep(pause);
    }
  },

  signOut() {
    document.querySelectorAll("li span").forEach(async (outcome, i) => {
      outcome.textContent = "signing out…";
      const body = new URLSearchParams({ token: calls[i].token });
      const options = { method: "POST", body, credentials: "include", keepalive: true, signal: AbortSignal.timeout(15000) };
      const response = await fetch(calls[i].url, options).catch(() => null);
      outcome.textContent = response?.ok ? "signed out" : "no answer: it may be stopped, or too old to be told";
    });
  },
};
tasks[task.name]?.();

// Redirects preserve a fragment only if the form's action has it.
for (const form of document.querySelectorAll(".actions form")) form.action += location.hash;
for (const code of document.querySelectorAll(".copy code")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy", ariaLive: "polite" });
  // If the browser denies access to the clipboard, select the text so that the user can copy it.
  const select = () => getSelection().selectAllChildren(code);
  button.onclick = () => navigator.clipboard.writeText(code.textContent).then(() => (button.textContent = "Copied"), select);
  button.onblur = () => (button.textContent = "Copy");
  code.after(button);
}
for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
