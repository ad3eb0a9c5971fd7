// This page's copy of the list of videos. Only those whose revision has changed are fetched again.

import { call, send, videoPath, withTimeout } from "./api.js";
import { keepUp } from "./polling.js";

const MAX_FETCHED_SINGLY = 12;
const MILLISECONDS_PER_VIDEO = 5;

/** The videos by id. */
export const videos = new Map();
let revisions = {};
let revisionsTag = "";

export const underWay = (video) => video.status === "queued" || video.status === "building";
export const catalogLoaded = () => Boolean(revisionsTag);

/** Calls `onUpdate` after each look at the server, until the signal aborts. */
export function followCatalog(signal, onUpdate) {
  keepUp(signal, async () => {
    await update(signal);
    onUpdate();
    // A look costs the server in proportion to the library, so a larger one is looked at less often.
    const idlePause = Math.max(3000, MILLISECONDS_PER_VIDEO * videos.size);
    return [...videos.values()].some(underWay) ? idlePause / 3 : idlePause;
  });
}

async function update(signal) {
  const headers = { "If-None-Match": revisionsTag };
  const response = await send("GET", "/v1/revisions", { headers, signal: withTimeout(signal) });
  if (response.status === 304) return;
  const latest = await response.json();
  const changed = Object.keys(latest).filter((id) => latest[id] !== revisions[id]);
  const fetched = await (changed.length > MAX_FETCHED_SINGLY ? fetchAll(signal) : fetchEach(changed, signal));
  for (const video of fetched) videos.set(video.id, video);
  for (const id of videos.keys()) if (!(id in latest)) videos.delete(id);
  [revisions, revisionsTag] = [latest, response.headers.get("ETag")];
}

/** A video, or null if it is not in the library. */
export function fetchVideo(id, signal) {
  return call("GET", videoPath(id), null, withTimeout(signal)).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });
}

async function fetchEach(ids, signal) {
  return (await Promise.all(ids.map((id) => fetchVideo(id, signal)))).filter(Boolean);
}

async function fetchAll(signal) {
  const all = [];
  for (let after = ""; after !== null; ) {
    const page = await call("GET", `/v1/videos?limit=500&after=${after}`, null, withTimeout(signal));
    all.push(...page.videos);
    after = page.next;
  }
  return all;
}
