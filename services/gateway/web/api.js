// The REST calls. The browser keeps the token for this address alone; a 401 raises the "unauthorized" event.

import { sentence } from "./format.js";

const UNREACHABLE = "The server does not answer. Check that `videoevolve serve` is running.";
const TIMEOUT_MILLISECONDS = 30_000;

/** What `POST /v1/session` returned: where media are fetched, and the server's limits. */
export const session = {};

export const videoPath = (id) => `/v1/videos/${encodeURIComponent(id)}`;
export const filePath = (id) => `${session.media_prefix}${videoPath(id)}/file`;
export const keyframePath = (id, keyframe) => `${session.media_prefix}${videoPath(id)}/keyframes/${encodeURIComponent(keyframe)}`;

function authorization() {
  const token = localStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** An error with the reply's `status`. One without a status means that no reply came. */
function failure(status, body) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const message = body?.error ? sentence(body.error.message) : `The server answered ${status}. Try again.`;
  return Object.assign(new Error(message), { status });
}

function unreachable() {
  throw new Error(UNREACHABLE);
}

/** Returns the response. A `body` is sent as JSON, unless it is a form. */
export async function send(method, path, { body, signal, headers } = {}) {
  const json = body && !(body instanceof FormData);
  const response = await fetch(path, {
    method,
    signal,
    headers: { ...authorization(), ...(json && { "Content-Type": "application/json" }), ...headers },
    body: json ? JSON.stringify(body) : body,
  }).catch(unreachable);
  if (response.status >= 400) throw failure(response.status, await response.json().catch(() => null));
  return response;
}

export async function call(method, path, body, signal) {
  const response = await send(method, path, { body, signal });
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const download = async (path, signal) => (await send("GET", path, { signal })).blob().catch(unreachable);

/** A signal for a call that is quick on a healthy server. It also aborts when the server hangs. */
export function withTimeout(signal) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), TIMEOUT_MILLISECONDS);
  return signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal;
}

/** The server-sent events of a response, each with its `event`, its `id` and its parsed `data`. */
export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await reader.read().catch(() => ({ done: true }))).done; ) {
    const blocks = (pending + chunk.value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
      if (fields.data) yield { ...fields, data: JSON.parse(fields.data) };
    }
  }
}

export async function ask(path, body, onStep, signal) {
  const response = await send("POST", path, { body: { ...body, stream: true }, signal });
  for await (const { event, data } of eventsOf(response)) {
    if (event === "step") onStep(data);
    if (event === "answer") return data;
    if (event === "error") throw failure(500, data);
  }
  throw new Error("The connection broke before the answer came.");
}

export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) form.append(name, value);
  return form;
}

/** Through XMLHttpRequest, since fetch does not report an upload's progress. */
export function upload(file, subtitles, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "/v1/videos");
    request.responseType = "json";
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = request.onabort = () => reject(new Error(`It could not be sent. ${UNREACHABLE}`));
    request.onload = () => {
      if (request.status !== 202) reject(failure(request.status, request.response));
      else resolve({ video: request.response, already: request.getResponseHeader("X-Already-Added") === "true" });
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(formOf({ replace_subtitles: false, subtitles, file }));
  });
}
