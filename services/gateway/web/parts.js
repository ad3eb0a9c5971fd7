// Pieces that several views show.

import { keyframePath } from "./api.js";
import { openClip } from "./clip.js";
import { h, iconButton, note } from "./dom.js";
import { percent, sentence } from "./format.js";
import { during } from "./times.js";

const SOURCES = {
  description: "Model's description",
  screen_text: "On-screen text",
  subtitle: "Subtitle",
  speech: "Recognised speech",
};
const STAGES = {
  starting: "Starting",
  speech: "Recognising speech",
  macros: "Describing the video",
  supers: "Finding chapters",
  augmenting: "Taking a closer look",
  indexing: "Indexing",
  finishing: "Finishing",
};

export const linkTo = (id, time) => `#video/${id}${time === undefined ? "" : `/${time}`}`;

/** A link that plays a video from a time. */
export function playLink(id, time, className, ...children) {
  return h("a", { className: `plays ${className}`, href: linkTo(id, time) }, ...children);
}

export function thumbnail(id, keyframe) {
  if (!keyframe) return null;
  const image = h("img", { className: "thumb", src: keyframePath(id, keyframe), alt: "", loading: "lazy" });
  image.onerror = () => image.remove(); // an earlier answer may name a keyframe that a rebuild has dropped
  return image;
}

export function progress(video) {
  let label = STAGES[video.stage] ?? video.stage;
  if (video.stage === "macros" && !video.width) label = "Indexing what is said";
  if (video.status === "queued") label = "Waiting for its turn";
  // Progress is counted in 30-second stretches, so a short clip has none to report until it is done.
  const known = video.progress >= 0.01;
  const bar = h("progress", { ariaLabel: label, ...((known || video.status === "queued") && { value: video.progress }) });
  return h("div", { className: "progress" }, h("span", {}, known ? `${label} · ${percent(video.progress)}` : label), bar);
}

/** A citation or a hit: a link that plays it, and a button that cuts it out. */
export function moment(item, videoName, showName = false) {
  const source = item.speaker || (item.text ? SOURCES[item.source] : "The picture at this time");
  const words = h(
    "span",
    { className: "words" },
    showName && h("strong", { className: "one-line", dir: "auto" }, videoName),
    h("span", {}, h("time", {}, during(item.video_id, item)), " ", h("small", {}, source)),
    h("span", { className: "clamp", dir: "auto" }, item.text),
  );
  return h(
    "div",
    { className: "cited" },
    playLink(item.video_id, item.start, "moment", thumbnail(item.video_id, item.keyframe_id), words),
    iconButton("cut", "Save as a clip", () => openClip(item.video_id, videoName, item)),
  );
}

/** What a result could not take into account. */
export function caveats({ video_id, draft, coverage, gaps = [], notices = [] }, name = "This video") {
  return [
    draft && `${name} is not all in memory yet: ${percent(coverage)} of it is finished.`,
    gaps.length > 0 && `${name} is missing ${gaps.slice(-5).map((gap) => during(video_id, gap)).join(", ")} (${gaps.at(-1).reason}).`,
    ...notices.filter(Boolean).map(sentence),
  ]
    .filter(Boolean)
    .map(note);
}

/** Hits that match nothing well stay folded away, so that they do not pass for results. */
export function nearest(...moments) {
  return h("details", { className: "nearest" }, h("summary", {}, "Show the nearest moments"), ...moments);
}

/** How far an answer or an alert can be trusted, in words and as a number. Only an answer says whether it is `calibrated`. */
export function confidence({ confidence: share, calibrated }) {
  const level = share >= 0.8 ? "High" : share >= 0.5 ? "Medium" : "Low";
  const title = calibrated ? "The chance that this is right" : "A rough score of how well the evidence fits";
  const text = `${level} confidence · ${percent(Math.min(share, 0.99))}${calibrated === false ? " (uncalibrated)" : ""}`;
  return h("span", { className: `badge ${level.toLowerCase()}`, title }, text);
}
