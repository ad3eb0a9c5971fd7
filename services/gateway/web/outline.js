// A memory as a timeline under the player, and as chapters: a Super each, with its Macros inside.

import { $, clock, h, muted, range } from "./dom.js";
import { linkTo, thumbnail } from "./parts.js";

const middle = (items) => items[Math.floor(items.length / 2)];
const MAX_TICKS = 240;

export function showTimeline(memory) {
  const place = (className, span, title) => {
    const element = h("a", { className, title, href: linkTo(memory.video_id, span.start), tabIndex: -1 });
    element.style.left = `${(100 * span.start) / memory.root.duration}%`;
    element.style.width = `${(100 * (span.end - span.start)) / memory.root.duration}%`;
    return element;
  };
  const macros = memory.macros.length <= MAX_TICKS ? memory.macros : [];
  $("timeline").replaceChildren(
    ...memory.supers.map((group) => place(group.label ? "super" : "super blank", group, `${range(group)} ${group.label}`)),
    ...macros.map((macro) => place(macro.label ? "macro" : "macro blank", macro, `${range(macro)} ${macro.label}`)),
    ...memory.visits.map((visit) => place("look", visit, `${range(visit)}: a closer look, ${visit.frames} frames`)),
    ...memory.gaps.map((gap) => place("gap", gap, `${range(gap)} is missing: ${gap.reason}`)),
    h("span", { id: "playhead" }),
  );
  const key = (name, text) => h("span", {}, h("i", { className: name }), text);
  $("legend").replaceChildren(
    key("super", "Chapters"),
    macros.length ? key("macro", "30-second stretches") : "",
    memory.visits.length ? key("look", "Closer looks") : "",
    memory.gaps.length ? key("gap", "Missing") : "",
  );
}

export function movePlayhead(share) {
  // Kept on the timeline itself, whose children are drawn after the first seek and again for each draft.
  $("timeline").style.setProperty("--played", `${Math.min(100, 100 * share)}%`);
}

export function showChapters(memory) {
  const id = memory.video_id;
  const macros = new Map(memory.macros.map((macro) => [macro.id, macro]));
  const row = (macro) =>
    h(
      "a",
      { className: "moment", href: linkTo(id, macro.start) },
      thumbnail(id, middle(macro.keyframes)?.id),
      h("span", { className: "words" }, h("time", {}, range(macro)), h("span", { className: "clamp", dir: "auto" }, macro.summary)),
    );
  // A chapter that is named after one of its events shows that event's picture.
  const events = Map.groupBy(memory.documents.filter((each) => each.type === "event"), (event) => event.super_id);
  const wasOpen = new Set([...$("chapters").querySelectorAll("details[open]")].map((each) => each.id));
  const written = memory.supers.filter((group) => group.label || !memory.draft);
  const chapters = written.map((group) => {
    const members = group.macro_ids.map((macroId) => macros.get(macroId)).filter((macro) => macro.summary);
    const keyframes = memory.macros
      .filter((macro) => macro.start < group.end && group.start < macro.end)
      .flatMap((macro) => macro.keyframes.filter(({ time }) => group.start <= time && time < group.end));
    const opening = group.label.slice(0, 40);
    const named = events.get(group.id)?.find((event) => event.text.startsWith(opening));
    const its = keyframes.filter(({ time }) => named && named.start <= time && time < named.end);
    const summary = h(
      "summary",
      {},
      thumbnail(id, (middle(its) ?? middle(keyframes))?.id),
      h("a", { href: linkTo(id, group.start) }, h("time", {}, clock(group.start))),
      h("span", { className: "clamp", dir: "auto" }, group.label || "Nothing was seen or said"),
    );
    const details = h("details", { id: `chapter-${group.id}` }, summary);
    details.ontoggle = () => details.replaceChildren(summary, ...(details.open ? members.map(row) : []));
    details.open = wasOpen.has(details.id) || written.length === 1;
    return details;
  });
  const rest = chapters.length ? chapters : [muted("Chapters appear here as the video is described.")];
  $("chapters").replaceChildren(h("h2", {}, "Chapters"), ...rest);
}
