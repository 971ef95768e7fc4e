// An identity provider with oidc-provider's defaults: a form that takes any name, a consent page, and the email at userinfo only.
// A person whose name starts with "pay" is in the group payments. PUT and DELETE on /outage begin and end an outage.
const { Provider } = require("oidc-provider");

const [issuer, id, secret, redirectURI] = process.argv.slice(2);
const provider = new Provider(issuer, {
  clients: [{ client_id: id, client_secret: secret, redirect_uris: [redirectURI] }],
  claims: { email: ["email", "email_verified", "groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: sub.startsWith("pay") ? ["payments"] : [] }) }),
});
let isDown = false;
provider.use((context, next) => {
  if (context.path === "/outage") return (context.body = String((isDown = context.method === "PUT")));
  if (isDown) return context.socket.destroy();
  context.set("X-Frame-Options", "DENY");
  return next();
});
const { hostname, port } = new URL(issuer);
provider.listen(port, hostname);
