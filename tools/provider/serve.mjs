// Serves oidc-provider for the tests, on loopback. The argument is JSON: {port, secret, clients, returns}.
// A login is `SUBJECT EMAIL`, or `SUBJECT EMAIL unverified`, and takes no password.

import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const { port, secret, clients, returns } = JSON.parse(process.argv[2]);
const LOGIN_PAGE = `<!doctype html><link rel="icon" href="data:,"><form method="post"><input aria-label="Login" name="login"></form>`;

const newKey = () => ({ ...generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" }), kid: "key" });

function newProvider(name, callsItself, key) {
  return new Provider(`http://localhost:${port}/${callsItself}`, {
    clients: clients.map((client_id) => ({ client_id, client_secret: secret, redirect_uris: returns })),
    jwks: { keys: [key] },
    cookies: { keys: [secret], names: { session: `session-${name}` } },
    claims: { email: ["email", "email_verified"], profile: ["name"] },
    features: { devInteractions: { enabled: false } },
    interactions: { url: (_, { uid }) => `/${name}/login/${uid}` },
    pkce: { required: () => true },
    ttl: Object.fromEntries(["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((kind) => [kind, 600])),
    findAccount(_, accountId) {
      const [, email, unverified] = accountId.split(" ");
      return { accountId, claims: () => ({ sub: accountId, email, email_verified: !unverified }) };
    },
    async loadExistingGrant({ oidc: { provider, client, session } }) {
      const grant = new provider.Grant({ clientId: client.clientId, accountId: session.accountId });
      grant.addOIDCScope("openid email profile");
      await grant.save();
      return grant;
    },
  });
}

const ourKey = newKey();
const providers = {
  ours: newProvider("ours", "ours", ourKey),
  // Another tenant of one service: the same key under another name.
  tenant: newProvider("tenant", "tenant", ourKey),
  impostor: newProvider("impostor", "ours", newKey()),
};

createServer(async (request, response) => {
  const [, name, route] = request.url.split("/");
  const provider = providers[name];
  if (!provider) return response.writeHead(404).end();
  if (route !== "login") {
    Object.assign(request, { originalUrl: request.url, url: request.url.slice(name.length + 1) });
    return provider.callback()(request, response);
  }
  if (request.method === "GET") return response.writeHead(200, { "Content-Type": "text/html" }).end(LOGIN_PAGE);
  const form = new URLSearchParams(await text(request));
  const ts = Math.floor(Date.now() / 1000) - Number(form.get("seconds_ago"));
  await provider.interactionFinished(request, response, { login: { accountId: form.get("login"), ts } });
}).listen(port, "127.0.0.1");
