"use strict";
const task = JSON.parse(document.getElementById("task")?.textContent ?? "{}");
const calls = task.calls ?? [];
const fragmentKey = "workspace-routing:" + task.page;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A browser may refuse storage, and that only costs the fragment.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

// Any page may read the answers of a sidecar and of the catch-all. One that it may not read is an app's.
async function answers({ probe, proxied }) {
  const answer = await fetch(probe, { cache: "no-store", signal: AbortSignal.timeout(5000) }).catch(() => null);
  return proxied ? answer?.status === 204 : answer?.status !== 503;
}

const tasks = {
  leave() {
    if (location.hash) withStorage((storage) => storage.setItem(fragmentKey, location.hash));
    location.replace(self === top ? task.next : task.inFrame);
  },

  async arrive() {
    const fragment = location.hash || withStorage((storage) => storage.getItem(fragmentKey)) || "";
    withStorage((storage) => storage.removeItem(fragmentKey));
    const made = calls.map((call) => fetch(call.url, { mode: "no-cors", credentials: "include", keepalive: true }));
    // One host that hangs does not hold up the others.
    await Promise.race([Promise.allSettled(made), sleep(5000)]);
    location.replace(task.next + fragment);
  },

  async await() {
    for (;;) {
      await sleep(2000);
      const answer = await fetch(location.href, { method: "HEAD", redirect: "manual", cache: "no-store" }).catch(() => null);
      if (answer && answer.status < 502) return location.reload();
    }
  },

  async wait() {
    for (let pause = 100; ; pause = Math.min(pause * 1.1, 2000)) {
      const answer = await fetch(task.page, { headers: { Accept: "application/json" }, cache: "no-store" }).catch(() => null);
      if (answer?.status === 401) return location.reload();
      const progress = answer?.ok ? await answer.json().catch(() => null) : null;
      if (progress?.next && (await answers(progress))) {
        return location.replace(progress.next.includes("#") ? progress.next : progress.next + location.hash);
      }
      // The page offers an address once there is one, in case we cannot tell that it answers.
      if (progress && (progress.title !== document.title || (progress.next && !task.next))) return location.reload();
      await sleep(pause);
    }
  },

  signOut() {
    document.querySelectorAll("li span").forEach(async (outcome, i) => {
      outcome.textContent = "signing out…";
      const body = new URLSearchParams({ token: calls[i].token });
      const options = { method: "POST", body, credentials: "include", keepalive: true, signal: AbortSignal.timeout(15000) };
      const answer = await fetch(calls[i].url, options).catch(() => null);
      outcome.textContent = answer?.ok ? "signed out" : "not signed out: it is stopped, or too old to be told";
    });
  },
};
tasks[task.name]?.();

// Redirects keep a fragment, but only one that the form's address has.
for (const form of document.querySelectorAll(".actions form")) form.action += location.hash;
for (const code of document.querySelectorAll(".copy code")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy", ariaLive: "polite" });
  // A browser that refuses leaves the person one key to press.
  const select = () => getSelection().selectAllChildren(code);
  button.onclick = () => navigator.clipboard.writeText(code.textContent).then(() => (button.textContent = "Copied"), select);
  button.onblur = () => (button.textContent = "Copy");
  code.after(button);
}
for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
