// Requests to the JSON API. Every failure becomes an Error whose message a user can act on.

export const NO_ANSWER = "The server does not answer. Is viref serve still running?";

/** Empty values are left out, and a list repeats its name. */
export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
}

export const route = (name, parameters = {}) => `api/${name}?${queryString(parameters)}`;

/** The JSON of a reply. Throws the server's refusal, or says that the reply is not the server's. */
export function readReply(status, body) {
  let content;
  try {
    content = JSON.parse(body, keepLongIds);
  } catch {
    content = null;
  }
  if (status < 400 && content) return content;
  throw new Error(
    content?.error ?? `The reply (status ${status}) was not from viref. Is a proxy or another program at this address?`,
  );
}

export async function fetchBytes(address, options) {
  const { status, bytes } = await exchange(address, options);
  return status < 400 ? bytes : readReply(status, new TextDecoder().decode(bytes));
}

export async function fetchJson(address, options) {
  const { status, bytes } = await exchange(address, options);
  return readReply(status, new TextDecoder().decode(bytes));
}

/** Each call of the function that this returns aborts the signal of the call before, so a slow answer cannot win. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

async function exchange(address, options = {}) {
  try {
    const response = await fetch(address, options);
    const bytes = await response.arrayBuffer();
    options.signal?.throwIfAborted();
    return { status: response.status, bytes };
  } catch (error) {
    throw options.signal?.aborted ? options.signal.reason : new Error(NO_ANSWER, { cause: error });
  }
}

// A track's id may have more digits than a number holds.
function keepLongIds(key, value, context) {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? (context?.source ?? value) : value;
}
