// What is shown of a live source beside its footage: whether it is recording, and the button that stops it.

import { call, withTimeout } from "./api.js";
import { isWatched } from "./catalog.js";
import { confirmed, h, warn } from "./dom.js";
import { period } from "./format.js";
import { refresh } from "./polling.js";
import { during, when } from "./times.js";

/** The player keeps this far behind the newest footage, which arrives a few seconds at a time. */
const DELAY_SECONDS = 12;

export const liveEdge = (video) => Math.max(video.live.start, video.duration - DELAY_SECONDS);
export const isAtLiveEdge = (video, time) => isWatched(video) && time > liveEdge(video) - DELAY_SECONDS;
export const liveBadge = (video) => isWatched(video) && h("span", { className: "badge live" }, "Live");

export function liveFacts(video) {
  const { id, duration, live } = video;
  if (!live.origin) return "No footage yet";
  const recorded = isWatched(video) ? `Since ${when(id, live.start)}` : `Recorded ${during(id, { start: live.start, end: duration })}`;
  return live.keep && isWatched(video) ? `${recorded} · keeps ${period(live.keep)}` : recorded;
}

/** Sentences on a source that is not simply recording. */
export async function liveNotices(video, signal) {
  const { sources } = await call("GET", "/v1/sources", null, withTimeout(signal));
  const source = sources.find((each) => each.video_id === video.id);
  const troubles = {
    reconnecting: `Reconnecting: ${source?.notices.at(-1)?.message ?? "no footage is arriving"}`,
    finishing: "Recording has stopped, and the last footage is being read",
    interrupted: "The process that recorded this source has stopped",
    failed: source?.error,
  };
  return [troubles[source?.state], video.live.behind && "The machine has fallen behind this source, so it is sampled less"];
}

export async function stopWatching({ id, name }) {
  const text = "Its footage stays in the library, and its alerts no longer fire.";
  if (!(await confirmed(`Stop recording ${name}?`, text, "Stop recording"))) return;
  await call("DELETE", `/v1/sources/${id}`).then(refresh, (error) => warn(error.message));
}
