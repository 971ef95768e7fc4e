// The app behind the endpoints of the scripts.
const { once } = require("node:events");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { WebSocketServer } = require("ws");

// The service workers all pass requests on, in the ways that give a request different headers.
const worker = (respond, activate = "null") => `
  addEventListener("activate", (event) => event.waitUntil(Promise.all([clients.claim(), ${activate}])));
  addEventListener("fetch", (event) => event.respondWith(${respond}));`;
const workers = {
  "/worker.js": worker("fetch(event.request)"),
  "/rebuilding-worker.js": worker(`fetch(event.request, { cache: "no-store" })`),
  "/preloading-worker.js": worker("event.preloadResponse.then((loaded) => loaded ?? fetch(event.request))", "registration.navigationPreload.enable()"),
};

// As a development server's page does, this one reloads itself when it loses its server. It says when no input counts any more.
const reloadsItself = `<script>
  const timer = setInterval(async () => {
    if (navigator.userActivation.isActive) return;
    console.log("left alone");
    if ((await fetch("/user")).status !== 503) return;
    clearInterval(timer);
    location.reload();
  }, 200);
</script>`;

// What is under /cached/ may be cached for an hour. A path that ends in "dated" has no ETag.
function isCachedAlready({ url, headers }, response) {
  if (!url.startsWith("/cached/")) return false;
  const [etag, modified] = ['"first"', "Mon, 01 Jan 2024 00:00:00 GMT"];
  response.setHeader("Cache-Control", "max-age=3600").setHeader("Last-Modified", modified);
  if (!url.endsWith("dated")) response.setHeader("ETag", etag);
  return headers["if-none-match"] ? headers["if-none-match"] === etag : headers["if-modified-since"] === modified;
}

// startApp returns the list of requests that the app has seen. Its pages greet the visitor, and its WebSockets echo.
async function startApp(port, status = 200) {
  const seen = [];
  const note = ({ method, url, headers }, status) => seen.push({ method, url, headers, status, origin: `https://${headers.host}` });
  const server = createServer((request, response) => {
    response.statusCode = isCachedAlready(request, response) ? 304 : status;
    note(request, response.statusCode);
    const user = request.headers["x-forwarded-email"] ?? "nobody";
    if (request.headers.origin) {
      response.setHeader("Access-Control-Allow-Origin", request.headers.origin).setHeader("Access-Control-Allow-Credentials", "true");
    }
    if (request.url === "/no-referrer") response.setHeader("Referrer-Policy", "no-referrer");
    if (request.url.startsWith("/go?")) {
      // As a development server does, which believes that it is on the developer's machine.
      response.writeHead(302, { Location: request.url.slice(4), "Set-Cookie": "dev=1; Domain=localhost; Path=/" }).end();
    } else if (request.url === "/form-callback") {
      text(request).then((body) => response.setHeader("Content-Type", "text/html").end(`<h1>Back from the provider</h1><p>${body.replaceAll("&", " ")}`));
    } else if (request.method === "POST" && !request.url.startsWith("/form")) {
      request.pipe(response);
    } else if (request.url === "/user") {
      response.end(user);
    } else if (request.url === "/name") {
      response.end(request.headers["x-forwarded-user"]);
    } else if (request.url.endsWith(".js")) {
      response.setHeader("Content-Type", "text/javascript").end(workers[request.url] ?? "");
    } else {
      const more = { "/nested": "<iframe></iframe>", "/reloads-itself": reloadsItself }[request.url] ?? "";
      response.setHeader("Content-Type", "text/html").end(`<!doctype html><link rel="icon" href="data:,"><h1>Hello, ${user}</h1>${more}`);
    }
  });
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    note(request, 101);
    socket.on("message", (message) => socket.send(String(message)));
  });
  // It ends with the script.
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(port, "127.0.0.1"), "listening");
  return seen;
}

module.exports = { startApp };
