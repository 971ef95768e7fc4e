// The app for activity.test.js. Like an editor, each of its pages keeps sending requests and messages.
const { once } = require("node:events");
const { createServer } = require("node:http");
const zlib = require("node:zlib");
const { WebSocketServer } = require("ws");

const heartbeat = `<script nonce="app">
  const socket = new WebSocket(location.origin.replace("http", "ws"));
  setInterval(() => socket.readyState === WebSocket.OPEN && socket.send("beat"), 100);
  if (!document.querySelector("meta[http-equiv]")) setInterval(() => fetch(location.origin + "/beat").catch(() => {}), 200);
  // Input has to be seen although the app stops it, and the app's own events must not pass for input.
  for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, (event) => event.stopImmediatePropagation(), true);
  setInterval(() => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true }));
    document.querySelector("h1").click();
    scrollTo(0, scrollY ? 0 : 1);
  }, 100);
</script>`;

const page = (head = "", body = "") => `<!doctype html><html><head>${head}<link rel="icon" href="data:,"></head><body><h1>Grüße</h1>${body}${heartbeat}`;

// framing returns a page that has one frame over all of it, which gets the focus. The script sets that frame up.
const framing = (script) => page("", `<script>
  const frame = document.createElement("iframe");
  frame.style = "position: fixed; inset: 0; width: 100%; height: 100%";
  const focus = () => (navigator.userActivation.isActive ? setTimeout(focus, 50) : frame.focus());
  frame.onload = focus;
  let parent = document.body;
  ${script};
  parent.append(frame);
</script>`);

const policies = {
  "/nonce": "default-src 'none'; script-src 'nonce-app'; connect-src 'self'; img-src data:",
  "/strict": "default-src 'none'; script-src 'nonce-app' 'strict-dynamic'; connect-src wss: https://*:*/beat; img-src data:; " +
    "require-trusted-types-for 'script'; trusted-types 'none'",
};

const file = "<!doctype html><p>A file";

const bodies = {
  "/base": page(`<base href="https://cdn.example.com/">`),
  "/meta-policy": page(`<meta http-equiv="Content-Security-Policy" content="connect-src wss:">`),
  "/reloading": page(`<meta http-equiv="refresh" content="1">`),
  "/strict": page("", "<input autofocus>"),
  "/links": page("", `<a href="/file.html" download>Save</a>
    <a href="#" onclick="Object.assign(document.createElement('a'), { href: '/a%20file.html', download: '' }).click(); return false">Export</a>`),
  "/file.html": file,
  "/a%20file.html": file,
  "/inner": "<!doctype html><input autofocus>",
  // The script moves this charset past the first 1,024 bytes.
  "/latin": Buffer.from(page(`<title>${"x".repeat(930)}</title><meta charset="iso-8859-15">`), "latin1"),
  "/bom": `\ufeff${page()}`,
};

const worker = `addEventListener("activate", (event) => event.waitUntil(clients.claim()));
  addEventListener("fetch", (event) => event.respondWith(fetch(event.request)));`;

// startApp returns the times of the heartbeats, by host.
async function startApp(port) {
  const beats = {};
  const note = ({ headers }) => (beats[headers.host] ??= []).push(performance.now());
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://app");
    if (pathname === "/beat") return note(request), response.end();
    if (pathname === "/worker.js") return response.setHeader("Content-Type", "text/javascript").end(worker);
    response.setHeader("Content-Type", ["/latin", "/bom"].includes(pathname) ? "text/html" : "text/html; charset=utf-8");
    if (policies[pathname]) response.setHeader("Content-Security-Policy", policies[pathname]);
    const body = pathname === "/frame" ? framing(searchParams.get("script")) : (bodies[pathname] ?? page());
    // As many servers do, it prefers Brotli.
    const [coding, compress] = request.headers["accept-encoding"].includes("br") ? ["br", zlib.brotliCompressSync] : ["gzip", zlib.gzipSync];
    response.setHeader("Content-Encoding", coding).end(compress(body));
  });
  new WebSocketServer({ server }).on("connection", (socket, request) => socket.on("message", () => note(request)));
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(port, "127.0.0.1"), "listening");
  return beats;
}

module.exports = { startApp, file };
