// Pieces that several views show.

import { keyframePath } from "./api.js";
import { h, percent, range, sentence } from "./dom.js";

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
  supers: "Grouping scenes",
  augmenting: "Taking a closer look",
  indexing: "Indexing",
  finishing: "Finishing",
};

export const underWay = (video) => video.status === "queued" || video.status === "building";
export const linkTo = (id, time) => `#video/${id}${time === undefined ? "" : `/${time}`}`;

export function thumbnail(id, keyframe) {
  return keyframe && h("img", { className: "thumb", src: keyframePath(id, keyframe), alt: "", loading: "lazy" });
}

export function progress(video) {
  const label = video.status === "queued" ? "Waiting for its turn" : (STAGES[video.stage] ?? video.stage);
  return h(
    "div",
    { className: "progress" },
    h("span", {}, `${label} · ${percent(video.progress)}`),
    h("progress", { value: video.progress, ariaLabel: label }),
  );
}

/** A citation or a hit, as a link to its time. */
export function moment(id, item, videoName) {
  return h(
    "a",
    { className: "moment", href: linkTo(id, item.start) },
    thumbnail(id, item.keyframe_id),
    h(
      "span",
      { className: "words" },
      videoName && h("strong", { className: "one-line", dir: "auto" }, videoName),
      h("span", {}, h("time", {}, range(item)), h("small", {}, SOURCES[item.source])),
      h("span", { className: "clamp", dir: "auto" }, item.text),
    ),
  );
}

/** What a result could not take into account. */
export function caveats({ draft, coverage, gaps, notices = [] }, name = "This video") {
  return [
    draft && `${name} is not all in memory yet: ${percent(coverage)} of it has been described.`,
    gaps.length > 0 && `${name} is missing ${gaps.slice(0, 5).map(range).join(", ")} (${gaps[0].reason}).`,
    ...notices.filter(Boolean).map(sentence),
  ]
    .filter(Boolean)
    .map((text) => h("p", { className: "note" }, text));
}
