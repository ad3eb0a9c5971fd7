// The REST calls. The browser keeps the token for this address alone; a 401 raises the "unauthorized" event.

import { sentence } from "./dom.js";

const UNREACHABLE = "The server does not answer. Check that `videoevolve serve` is running.";

function authorization() {
  const token = localStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

function failure(status, body) {
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const message = body?.error ? sentence(body.error.message) : `The server answered ${status}. Try again.`;
  return Object.assign(new Error(message), { status });
}

async function send(method, path, body, signal) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  return response;
}

export async function call(method, path, body, signal) {
  const response = await send(method, path, body, signal);
  return response.status === 204 ? null : response.json();
}

export const videoPath = (id) => `/v1/videos/${encodeURIComponent(id)}`;
export const keyframePath = (id, keyframe) => `${videoPath(id)}/keyframes/${encodeURIComponent(keyframe)}`;

export async function allVideos(signal) {
  const videos = [];
  for (let after = ""; after !== null; ) {
    const page = await call("GET", `/v1/videos?limit=500&after=${after}`, null, signal);
    videos.push(...page.videos);
    after = page.next;
  }
  return videos.sort((a, b) => b.added - a.added);
}

export async function ask(id, body, onStep, signal) {
  const response = await send("POST", `${videoPath(id)}/query`, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await reader.read().catch(() => ({ done: true }))).done; ) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name === "step") onStep(JSON.parse(data));
      if (name === "answer") return JSON.parse(data);
      if (name === "error") throw failure(500, JSON.parse(data));
    }
  }
  throw new Error("The connection broke before the answer came. Ask again.");
}

/** Through XMLHttpRequest, since fetch does not report an upload's progress. */
export function upload(file, subtitles, onProgress) {
  const form = new FormData();
  if (subtitles) form.append("subtitles", subtitles);
  form.append("file", file);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "/v1/videos");
    request.responseType = "json";
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error(`${file.name} could not be sent. It may be a folder, or too large. ${UNREACHABLE}`));
    request.onload = () => (request.status === 202 ? resolve(request.response) : reject(failure(request.status, request.response)));
    request.send(form);
  });
}
