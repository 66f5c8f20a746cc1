// Reads {jwk, requests} on stdin, and prints which requests each of Cloudflare's packages accepts.
import { createPublicKey, verify as verifyBytes } from "node:crypto";
import { json } from "node:stream/consumers";
import { verifySignature } from "http-message-sig";
import { verify } from "web-bot-auth";
import { verifierFromJWK } from "web-bot-auth/crypto";

const { jwk, requests } = await json(process.stdin);
const key = createPublicKey({ key: jwk, format: "jwk" });

const verifiers = {
  "http-message-sig": (request) =>
    verifySignature(request, {
      policy: {
        algorithms: ["ed25519"],
        requiredComponents: ["@authority"],
        requiredParameters: ["created", "expires", "keyid", "nonce", "tag"],
      },
      resolveVerifier: () => ({
        algorithm: "ed25519",
        verify: (data, signature) => verifyBytes(null, data, key, signature),
      }),
    }),
  "web-bot-auth": async (request) => verify(request, await verifierFromJWK(jwk)),
};

const accepted = {};
for (const [name, check] of Object.entries(verifiers)) {
  const outcomes = await Promise.allSettled(
    requests.map(({ url, headers }) => check(new Request(url, { headers }))),
  );
  accepted[name] = outcomes.map(({ status }) => status === "fulfilled");
}
console.log(JSON.stringify(accepted));
