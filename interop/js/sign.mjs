// Signs the card on standard input with the official SDK. Arguments: the algorithm and a PEM private key.

import { createPrivateKey } from "node:crypto";
import { json } from "node:stream/consumers";

import { generateAgentCardSignature } from "@a2a-js/sdk";

const [alg, key] = process.argv.slice(2);
const sign = generateAgentCardSignature(createPrivateKey(key), { alg, kid: "k", typ: "JOSE" });
const card = /** @type {import("@a2a-js/sdk").AgentCard} */ (await json(process.stdin));
process.stdout.write(JSON.stringify(await sign(card)));
