// The app behind the endpoints of login.test.js.
const { once } = require("node:events");
const { createServer } = require("node:http");
const { WebSocketServer } = require("ws");

const worker = `
  addEventListener("activate", (event) => event.waitUntil(clients.claim()));
  addEventListener("fetch", (event) => event.respondWith(fetch(event.request)));`;

// startApp returns the list of requests that the app has seen. Its pages greet the visitor, and its WebSockets echo.
async function startApp(port) {
  const seen = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, headers, origin: `https://${headers.host}` });
  const server = createServer((request, response) => {
    note(request);
    const user = request.headers["x-forwarded-email"] ?? "nobody";
    if (request.headers.origin) {
      response.setHeader("Access-Control-Allow-Origin", request.headers.origin).setHeader("Access-Control-Allow-Credentials", "true");
    }
    if (request.method === "POST") {
      request.pipe(response);
    } else if (request.url === "/user") {
      response.end(user);
    } else if (request.url === "/worker.js") {
      response.setHeader("Content-Type", "text/javascript").end(worker);
    } else {
      response.setHeader("Content-Type", "text/html").end(`<!doctype html><link rel="icon" href="data:,"><h1>Hello, ${user}</h1>`);
    }
  });
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    note(request);
    socket.on("message", (message) => socket.send(String(message)));
  });
  // It ends with the script.
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(port, "127.0.0.1"), "listening");
  return seen;
}

module.exports = { startApp };
