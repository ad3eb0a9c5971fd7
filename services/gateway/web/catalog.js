// This page's copy of the list of videos. Only those whose revision has changed are fetched again.

import { call, send, videoPath, withTimeout } from "./api.js";
import { keepUp } from "./polling.js";

const PAGE = 200;
const MAX_FETCHED_SINGLY = 12;
/** A look costs the server in proportion to the library, so a larger one is looked at less often. */
const MILLISECONDS_PER_VIDEO = 15;

/** The videos by id. */
export const videos = new Map();
let revisions = {};
let revisionsTag = "";

export const underWay = (video) => video.status === "queued" || video.status === "building";
export const isWatched = (video) => Boolean(video.live?.watching);
export const catalogLoaded = () => Boolean(revisionsTag);

/** Calls `onUpdate` after each look at the server, and `onPart` during a long listing, until the signal aborts. */
export function followCatalog(signal, onUpdate, onPart = () => {}) {
  keepUp(signal, async () => {
    await update(signal, onPart);
    onUpdate();
    const pause = MILLISECONDS_PER_VIDEO * videos.size;
    return [...videos.values()].some(underWay) ? Math.max(1000, pause / 10) : Math.max(3000, pause);
  });
}

async function update(signal, onPart) {
  const headers = { "If-None-Match": revisionsTag };
  const response = await send("GET", "/v1/revisions", { headers, signal: withTimeout(signal) });
  if (response.status === 304) return;
  const latest = await response.json();
  const changed = Object.keys(latest).filter((id) => latest[id] !== revisions[id]);
  await (changed.length > MAX_FETCHED_SINGLY ? fetchAll(signal, onPart) : Promise.all(changed.map((id) => fetchVideo(id, signal))));
  for (const id of videos.keys()) if (!(id in latest)) videos.delete(id);
  [revisions, revisionsTag] = [latest, response.headers.get("ETag")];
}

/** Fetches one video into the list. Returns it, or null if it is not in the library. */
export async function fetchVideo(id, signal) {
  try {
    const video = await call("GET", videoPath(id), null, withTimeout(signal));
    videos.set(video.id, video);
    return video;
  } catch (error) {
    if (error.status !== 404) throw error;
    return null;
  }
}

async function fetchAll(signal, onPart) {
  for (let after = ""; after !== null; ) {
    const page = await call("GET", `/v1/videos?limit=${PAGE}&after=${after}`, null, withTimeout(signal));
    for (const video of page.videos) videos.set(video.id, video);
    after = page.next;
    onPart();
  }
}
