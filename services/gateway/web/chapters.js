// A memory's chapters: a Super each, which unfolds into its Macros.

import { $, fill, h, iconButton, showList } from "./dom.js";
import { playLink, thumbnail } from "./parts.js";
import { during, when } from "./times.js";

const middle = (items) => items[Math.floor(items.length / 2)];
const within = ({ start, end }) => ({ time }) => start <= time && time < end;

/** The chapters that are unfolded, each as its video's id and its own. */
const unfolded = new Set();

export function showChapters(memory) {
  const macros = new Map(memory.macros.map((macro) => [macro.id, macro]));
  const events = Map.groupBy(memory.documents.filter((each) => each.type === "event"), (event) => event.super_id);
  const keyframes = memory.macros.flatMap((macro) => macro.keyframes);
  const written = memory.supers.filter((group) => group.label || !(memory.draft || memory.root.origin));
  const chapters = written.map((group) => {
    // A chapter that is named after one of its events shows that event's picture.
    const named = events.get(group.id)?.find((event) => event.text.startsWith(group.label.slice(0, 40)));
    const own = keyframes.filter(within(group));
    const members = group.macro_ids.map((id) => macros.get(id)).filter((macro) => macro?.summary);
    return {
      id: `${memory.video_id}/${group.id}`,
      start: group.start,
      label: group.label || "Nothing was seen or said",
      picture: ((named && middle(own.filter(within(named)))) ?? middle(own))?.id,
      members: members.map(({ start, end, summary, keyframes }) => ({ start, end, summary, picture: middle(keyframes)?.id })),
    };
  });
  showList($("chapter-list"), chapters, (chapter) => drawChapter(memory.video_id, chapter));
}

function drawChapter(videoId, { id, start, label, picture, members }) {
  const row = (time, keyframe, times, text) => {
    const words = h("span", { className: "words" }, h("time", {}, times), h("span", { className: "clamp", dir: "auto" }, text));
    return playLink(videoId, time, "moment", thumbnail(videoId, keyframe), words);
  };
  const inside = h("div", { className: "members" });
  const draw = () => {
    toggle.ariaExpanded = unfolded.has(id);
    fill(inside, unfolded.has(id) && members.map((macro) => row(macro.start, macro.picture, during(videoId, macro), macro.summary)));
  };
  const toggle = iconButton("unfold", `Details of the chapter at ${when(videoId, start)}`, () => {
    if (!unfolded.delete(id)) unfolded.add(id);
    draw();
  });
  draw();
  return h("li", {}, h("div", { className: "cited" }, row(start, picture, when(videoId, start), label), members.length > 0 && toggle), inside);
}
