// Calls to the control API. A key stays in this page's memory, and only its signatures are sent.

const TOKEN_SECONDS = 600;

// A server without keys takes any header.
let authorization = async () => "explorer";

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const get = (route, fields) => call("GET", withQuery(route, fields));
export const remove = (route, fields) => call("DELETE", withQuery(route, fields));
export const post = (route, fields = {}) => call("POST", route, JSON.stringify(fields));

function withQuery(route, fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return `${route}?${new URLSearchParams(given)}`;
}

async function call(method, target, body) {
  const headers = { Authorization: await authorization() };
  const response = await fetch(`/$control/${target}`, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/** Takes a connection string, a line of a keys file, or a shared access signature. */
export async function useKey(text) {
  const signature = /SharedAccessSignature [^;]+/.exec(text)?.[0];
  if (signature) {
    authorization = async () => signature.trim();
    return;
  }
  const part = (name) => new RegExp(`(?:^|;)\\s*${name}=([^;]*)`, "i").exec(text)?.[1].trim();
  const [name, secret] = [part("SharedAccessKeyName"), part("SharedAccessKey")];
  if (!name || !secret) throw new Error("It must have SharedAccessKeyName= and SharedAccessKey=.");
  if (!crypto.subtle) {
    throw new Error("A browser signs only on localhost or over HTTPS. Use either, or paste a signature.");
  }
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encode(secret), algorithm, false, ["sign"]);
  authorization = () => sign(name, key);
}

async function sign(name, key) {
  const resource = encodeURIComponent(`${location.origin}/$control`);
  const expiry = Math.floor(Date.now() / 1000) + TOKEN_SECONDS;
  const digest = await crypto.subtle.sign("HMAC", key, encode(`${resource}\n${expiry}`));
  const signature = encodeURIComponent(btoa(String.fromCharCode(...new Uint8Array(digest))));
  return `SharedAccessSignature sr=${resource}&sig=${signature}&se=${expiry}&skn=${encodeURIComponent(name)}`;
}

export const encode = (text) => new TextEncoder().encode(text);
