// An identity provider with oidc-provider's defaults: a form that takes any name, a consent page, and the email at userinfo only.
const { Provider } = require("oidc-provider");

const [issuer, id, secret, redirectURI] = process.argv.slice(2);
const provider = new Provider(issuer, {
  clients: [{ client_id: id, client_secret: secret, redirect_uris: [redirectURI] }],
  claims: { email: ["email", "email_verified"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true }) }),
});
provider.use((context, next) => {
  context.set("X-Frame-Options", "DENY");
  return next();
});
const { hostname, port } = new URL(issuer);
provider.listen(port, hostname);
