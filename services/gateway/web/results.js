// A search of the whole library, by words or by a picture, with the hits grouped by video.

import { call, formOf } from "./api.js";
import { followCatalog, underWay, videos } from "./catalog.js";
import { $, fill, h, muted, problem, working } from "./dom.js";
import { count } from "./format.js";
import { caveats, linkTo, moment, nearest } from "./parts.js";

const TOP_K = 30;
const HITS_SHOWN = 4;
const CAVEATS_SHOWN = 3;

/** The words or the picture whose results the view holds. They stay, so that Back finds them as they were. */
let shown = null;

export const forgetResults = () => (shown = null);

/** `query` is a text, or a picture's file. */
export async function showResults(signal, query) {
  const listed = new Promise((resolve) => followCatalog(signal, resolve));
  if (shown === query) return;
  shown = null;
  const byPicture = query instanceof File;
  const picture = byPicture && h("img", { className: "thumb", alt: "", src: URL.createObjectURL(query) });
  if (picture) picture.onload = picture.onerror = () => URL.revokeObjectURL(picture.src);
  fill($("results-title"), picture, h("span", { className: "clamp" }, byPicture ? `Moments like ${query.name}` : `Moments for “${query}”`));
  fill($("results-body"), working("Searching"));
  try {
    const result = await (byPicture
      ? call("POST", "/v1/search/picture", formOf({ picture: query, top_k: TOP_K }), signal)
      : call("POST", "/v1/search", { query, top_k: TOP_K }, signal));
    await listed;
    if (signal.aborted) return;
    fill($("results-body"), unseenOf(result), resultsOf(result));
    shown = query;
  } catch (error) {
    if (!signal.aborted) fill($("results-body"), problem(error.message));
  }
}

function resultsOf(result) {
  const draw = (groups) => groups.map((group) => groupOf(group, result.hits));
  if (!result.videos.length) return h("p", {}, whyNothing());
  const found = result.videos.filter((group) => !group.weak || group.name_matches);
  const others = result.videos.filter((group) => group.weak && group.hits.length);
  return [
    found.length ? draw(found.map((group) => (group.weak ? { ...group, hits: [] } : group))) : h("p", {}, "Nothing was found."),
    others.length > 0 && nearest(draw(others)),
  ];
}

function groupOf({ video_id, name, name_matches, hits: places }, hits) {
  const moments = places.map((place) => moment(hits[place], name));
  const [first, rest] = [moments.slice(0, HITS_SHOWN), moments.slice(HITS_SHOWN)];
  const grid = (items) => h("div", { className: "hits" }, items);
  return h(
    "section",
    { className: "panel group" },
    h("h2", { dir: "auto" }, h("a", { href: linkTo(video_id) }, name), " ", name_matches && h("span", { className: "badge none" }, "Name matches")),
    first.length > 0 && grid(first),
    rest.length > 0 && h("details", {}, h("summary", {}, count(rest.length, "more moment")), grid(rest)),
  );
}

function unseenOf({ incomplete }) {
  const partly = incomplete.filter(({ video_id }) => videos.get(video_id)?.searchable);
  const notes = partly.flatMap((unseen) => caveats(unseen, videos.get(unseen.video_id).name));
  const left = incomplete.length - partly.length;
  return [
    notes.slice(0, CAVEATS_SHOWN),
    notes.length > CAVEATS_SHOWN && muted(`There are ${count(notes.length - CAVEATS_SHOWN, "more gap")} like these.`),
    left > 0 && left < videos.size && muted(`The search leaves out ${count(left, "video")} with no memory yet.`),
  ];
}

function whyNothing() {
  const all = [...videos.values()];
  if (!all.length) return ["The library is empty. ", h("a", { href: "#" }, "Add a video"), " first."];
  const hasContent = (video) => video.searchable && (video.width || video.transcript_source !== "none" || underWay(video));
  if (all.some(hasContent)) return "Nothing was found.";
  const video = all.find(underWay) ?? all[0];
  let reason = " has no picture, and no speech was found in it.";
  if (underWay(video)) reason = " is still being added. Search again in a moment.";
  if (video.status === "failed") reason = ` could not be added: ${video.error}`;
  return ["There is nothing to search yet: ", h("a", { href: linkTo(video.id) }, video.name), reason];
}
