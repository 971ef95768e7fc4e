// workspace-routing adds this to the pages of a workspace that may sleep. It reports that there has been input, never which,
// and shows a warning before the sleep.
(() => {
  "use strict";
  // An app that hydrates its document expects only its own elements.
  document.currentScript?.remove();
  // Without this, input in another origin's frame would be missed. The sidecar counts a browser's traffic if no script reports.
  if (!navigator.userActivation) return;

  // The root is the outermost page of this origin. If it has the script, that one reports for its frames.
  const watchKey = Symbol.for("workspace-routing.watch");
  let root = window;
  try {
    while (root !== root.parent && root.parent.document) root = root.parent;
  } catch {}
  if (root[watchKey]) return root[watchKey](window);

  // The app may replace fetch, and change its URL, once it runs.
  const send = fetch.bind(window);
  const [reportURL, page] = [`${location.origin}/.workspace-routing/activity`, location.pathname];
  const [second, minute] = [1000, 60000];

  // Input

  // A script also causes trusted scroll and input events, so those show nothing.
  const inputEvents = ["keydown", "beforeinput", "pointerdown", "click", "wheel"];

  function onEvent(event) {
    // The warning would otherwise vanish between the press and the release of its button.
    if (event.isTrusted && (event.type === "click" || event.target !== warning?.host)) onInput();
  }

  // watch listens in a window and its frames of this origin. It is repeated, because a frame may be new or have a new document.
  function watch(view) {
    try {
      for (const type of inputEvents) view.addEventListener(type, onEvent, { capture: true, passive: true });
      view.addEventListener("blur", scanSoon);
      view.addEventListener("pointerover", watchTarget, true);
      view.document.addEventListener("load", watchTarget, true);
      view.addEventListener("click", markDownload, true);
      view.navigation?.addEventListener("navigate", markDownload);
    } catch {}
    try {
      // An app's global variable named length hides the number of frames.
      for (let i = 0; i in view; i++) watch(view[i]);
    } catch {}
  }

  // watchTarget gets to a frame before the next scan does. A window also does not list the frames that are in a shadow root.
  function watchTarget(event) {
    const view = event.composedPath()[0].contentWindow;
    if (view) watch(view);
  }

  // Firefox's request for a link with the attribute download looks like a page load, so the saved file would get this script.
  // The navigate event also covers a link that is not in the document, but older browsers lack it.
  function markDownload(event) {
    const url = typeof event.downloadRequest === "string" ? event.destination.url : event.composedPath().find((node) => node.matches?.("a[download]"))?.href;
    if (!url?.startsWith?.(`${location.origin}/`)) return;
    document.cookie = `__Host-workspace-routing-download=${encodeURIComponent(new URL(url).pathname)}; Secure; Path=/; Max-Age=5; SameSite=Strict`;
  }

  // isFocusHidden reports whether the focus is in a frame that this script cannot listen to.
  function isFocusHidden() {
    let focused = root.document.activeElement;
    for (let inner; (inner = (focused?.shadowRoot ?? focused?.contentDocument)?.activeElement); focused = inner) {
      if (focused.contentWindow) watch(focused.contentWindow);
    }
    return ["iframe", "frame", "object", "embed"].includes(focused?.localName);
  }

  function scan() {
    watch(root);
    // For a few seconds after a key or a click in a frame, the browser marks the pages around it as active, whatever their origins.
    if (isFocusHidden() && root.navigator.userActivation.isActive) onInput();
  }

  const scanSoon = () => setTimeout(scan);

  // Reports

  // The sidecar's last answer, with sleepsAt by this browser's clock. A workspace that does not sleep has only an interval.
  let status = { interval: 5 * second };
  let [hasInput, inputSentAt, timer, latest] = [false, -Infinity, 0, 0];

  // The first input after a pause is reported at once, and further input with the next regular report.
  function onInput() {
    hasInput = true;
    if (timer && performance.now() - inputSentAt >= (warning?.isCountdown ? second : status.interval)) report();
  }

  async function ask(input) {
    try {
      const response = await send(reportURL, {
        method: "POST", body: JSON.stringify({ page, input }), referrerPolicy: "same-origin", redirect: "error", keepalive: true,
        signal: AbortSignal.timeout(20 * second),
      });
      // Without a session, nothing is known about the workspace.
      if (response.status === 401 || response.status === 403) return { interval: status.interval };
      const answer = await response.json();
      if (response.ok && answer.interval > 0) return { ...answer, sleepsAt: Date.now() + answer.sleepsIn };
    } catch {}
  }

  async function report() {
    const [input, id] = [hasInput, ++latest];
    clearTimeout(timer);
    [hasInput, timer] = [false, setTimeout(report, minute)];
    if (input) inputSentAt = performance.now();
    const answer = await ask(input);
    // Input that is reported much later would keep a workspace awake that someone else has woken.
    if (!answer && input && !(Date.now() > status.sleepsAt)) hasInput = true;
    if (id !== latest) return;
    status = answer ?? status;
    const untilWarning = status.sleepsAt - status.warnBefore - Date.now();
    if (window === top) updateWarning(Boolean(answer), untilWarning <= 0);
    // While the warning is shown, use elsewhere should soon remove it.
    const wait = untilWarning > 0 ? untilWarning : warning?.isCountdown ? 5 * second : Infinity;
    clearTimeout(timer);
    timer = setTimeout(report, Math.min(wait, status.interval));
  }

  // The warning

  let warning;
  let isDismissed = false;

  function updateWarning(hasAnswered, isNear) {
    const left = status.sleepsAt - Date.now();
    if (hasAnswered) isDismissed = false;
    if (hasAnswered && isNear) {
      const minutes = Math.round(left / minute);
      const when = left <= 0 ? "at any moment" : left < minute ? "in less than a minute" : `in about ${minutes} minute${minutes > 1 ? "s" : ""}`;
      show(true, `This workspace seems idle, and may go to sleep ${when}.`, () => [button("Keep awake", onInput)]);
    } else if (!hasAnswered && left <= 0 && !isDismissed) {
      const href = status.wakeURL + encodeURIComponent(location.href);
      show(false, "This workspace does not answer, and may have gone to sleep.", () => [
        element("a", "color: LinkText; text-decoration: underline", { href, target: "_blank", textContent: "Wake it in a new tab" }),
        button("Dismiss", () => ((isDismissed = true), hide())),
      ]);
    } else {
      hide();
    }
  }

  // Styles that are set through the DOM, and text that is set as text, pass any content security policy.
  function element(name, style, properties) {
    const made = Object.assign(document.createElement(name), properties);
    made.style.cssText = style;
    return made;
  }

  function button(textContent, onclick) {
    return element("button", "font: inherit; padding: 6px 14px; cursor: pointer", { type: "button", textContent, onclick });
  }

  function show(isCountdown, text, actions) {
    if (warning?.isCountdown !== isCountdown || !warning.host.isConnected) {
      hide();
      const host = element("workspace-routing-warning", "all: initial !important");
      const panel = element("section", `position: fixed; inset: 16px 16px auto; z-index: 2147483647; margin: 0 auto; box-sizing: border-box;
        width: fit-content; max-width: calc(100% - 32px); padding: 12px 16px; display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center;
        direction: ltr; font: 15px/1.4 system-ui, sans-serif; color-scheme: light dark; color: CanvasText; background: Canvas;
        border: 2px solid #b7791f; border-radius: 8px; box-shadow: 0 4px 16px #0005`, { lang: "en", ariaLabel: "Workspace sleep", popover: "manual" });
      const message = element("span", "", { role: "alert" });
      panel.append(message, ...actions());
      // A click must neither take the focus from an editor nor reach the app.
      panel.onmousedown = (event) => event.preventDefault();
      for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup", "click"]) panel.addEventListener(type, (event) => event.stopPropagation());
      host.attachShadow({ mode: "open" }).append(panel);
      document.documentElement.append(host);
      panel.showPopover?.();
      warning = { host, message, isCountdown };
    }
    // A screen reader announces each change.
    if (warning.message.textContent !== text) warning.message.textContent = text;
  }

  function hide() {
    warning?.host.remove();
    warning = undefined;
  }

  // The first report waits for the page's <meta> policy. If that forbids reports, the sidecar must not get even one.
  const start = () => timer || report();
  document.addEventListener("DOMContentLoaded", start);
  addEventListener("pagehide", start);
  setTimeout(start, 2 * second);
  document.addEventListener("visibilitychange", () => timer && (hasInput || !document.hidden) && report());
  window[watchKey] = watch;
  setInterval(() => document.hidden || scan(), second);
  scan();
})();
