// The front page: the videos, a filter, and questions to all of them or to those that are ticked.

import { keyframePath } from "./api.js";
import { catalogLoaded, followCatalog, underWay, videos } from "./catalog.js";
import { showConversation } from "./conversation.js";
import { $, fill, fillIfChanged, h, muted, prose, showList } from "./dom.js";
import { clock, count, folded, sentence, size } from "./format.js";
import { liveBadge, liveFacts } from "./live.js";
import { linkTo, progress } from "./parts.js";
import { LIBRARY } from "./threads.js";

const CARDS_AT_ONCE = 60;
const ORDERS = {
  newest: (a, b) => b.added - a.added,
  name: (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }),
  longest: (a, b) => b.duration - a.duration,
};

const chosen = new Set();
let limit = CARDS_AT_ONCE;

export function showLibrary(signal) {
  const updateConversation = showConversation($("library-ask"), LIBRARY, signal);

  function draw() {
    for (const id of chosen) if (!videos.get(id)?.searchable) chosen.delete(id);
    const all = [...videos.values()];
    const words = folded($("filter").value).split(/\s+/);
    const matching = all.filter((video) => words.every((word) => folded(video.name).includes(word)));
    const shown = matching.sort(ORDERS[$("order").value]).slice(0, limit);
    showList($("videos"), shown, card);
    for (const box of $("videos").querySelectorAll("input")) box.checked = chosen.has(box.value);
    const total = count(all.length, "video") + (catalogLoaded() ? "" : " so far…");
    fillIfChanged($("tally"), matching.length === all.length ? total : `${matching.length} of ${total}`);
    fill($("unchoose"), `Untick ${chosen.size}`);
    $("unchoose").hidden = chosen.size === 0;
    $("more-videos").hidden = shown.length === matching.length;
    $("no-match").hidden = matching.length > 0 || !catalogLoaded();
    $("welcome").hidden = all.length > 0;
    $("shelf").hidden = all.length === 0;
    updateConversation({ chosen: [...chosen], ready: all.some((video) => video.searchable) });
  }

  const thenDraw = (change) => (event) => {
    change(event);
    draw();
  };
  $("filter").oninput = $("order").onchange = thenDraw(() => (limit = CARDS_AT_ONCE));
  $("more-videos").onclick = thenDraw(() => (limit += CARDS_AT_ONCE));
  $("unchoose").onclick = thenDraw(() => chosen.clear());
  $("videos").onchange = thenDraw(({ target }) => (target.checked ? chosen.add(target.value) : chosen.delete(target.value)));
  if (catalogLoaded()) draw();
  followCatalog(signal, draw, draw);
}

function card(video) {
  const poster = video.poster_id
    ? h("img", { src: keyframePath(video.id, video.poster_id), alt: "", loading: "lazy" })
    : h("span", {}, video.width || !video.has_sound ? "" : "Sound only");
  const added = new Date(1000 * video.added).toLocaleDateString(undefined, { dateStyle: "medium" });
  let state = muted([added, size(video.disk_bytes), video.gaps.length && "has gaps"].filter(Boolean).join(" · "));
  if (video.live) state = muted(liveFacts(video));
  else if (underWay(video)) state = progress(video);
  if (video.status === "failed") state = h("p", { className: "failed clamp" }, prose(sentence(video.error)));
  const name = h("strong", { className: "one-line", dir: "auto", title: video.name }, video.name);
  const top = h("div", { className: "poster" }, poster, liveBadge(video) || h("time", {}, clock(video.duration - (video.live?.start ?? 0))));
  const tick = h("input", { type: "checkbox", value: video.id, ariaLabel: `Ask ${video.name}` });
  return h(
    "li",
    {},
    h("a", { href: linkTo(video.id) }, top, h("div", { className: "body" }, name, state)),
    video.searchable && h("label", { className: "tick", title: "Ask only the ticked videos" }, tick),
  );
}
