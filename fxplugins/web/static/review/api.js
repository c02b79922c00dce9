/** Requests to the review server. */
import { UserError } from "review/status.js";

const TOKEN = new URLSearchParams(location.search).get("token");
const DISCONNECTED = "The review server is not responding. Start it again, and open the address that it prints.";

export function getApiUrl(path, parameters = {}) {
  return `/api/${path}?${new URLSearchParams({ ...parameters, token: TOKEN })}`;
}

function translateNetworkError(error) {
  throw error.name === "AbortError" ? error : new UserError(DISCONNECTED, 0);
}

async function sendRequest(path, { body, parameters, signal }) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(getApiUrl(path, parameters), { ...(body && post), signal }).catch(translateNetworkError);
  if (!response.ok) throw new UserError(await response.text().catch(translateNetworkError), response.status);
  return response;
}

/** Return the JSON response to a GET request or, with `options.body`, a POST request. */
export async function requestJson(path, options = {}) {
  return (await sendRequest(path, options)).json().catch(translateNetworkError);
}

/** Run a job on the server, and return its result. The response is JSON lines; aborting it cancels the job. */
export async function runJob(path, body, { signal, onProgress }) {
  const response = await sendRequest(path, { body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (;;) {
    const { value, done } = await reader.read().catch(translateNetworkError);
    if (done) throw new UserError(DISCONNECTED, 0);
    const lines = (buffer + value).split("\n");
    buffer = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if ("error" in message) throw new UserError(message.error, response.status);
      if ("result" in message) return message.result;
      if (message.progress !== null) onProgress(message.progress);
    }
  }
}
