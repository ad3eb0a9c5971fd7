// A search of the whole library.

import { allVideos, call } from "./api.js";
import { $, h, muted, problem } from "./dom.js";
import { caveats, moment } from "./parts.js";

export async function showResults(signal, query) {
  $("results-title").textContent = `Moments for “${query}”`;
  $("results-body").replaceChildren(h("p", { className: "muted working" }, "Searching"));
  try {
    const search = call("POST", "/v1/search", { query, top_k: 18 }, signal);
    const [videos, result] = await Promise.all([allVideos(signal), search]);
    const names = new Map(videos.map((video) => [video.id, video.name]));
    const hits = result.hits.map((hit) => moment(hit.video_id, hit, names.get(hit.video_id)));
    $("results-body").replaceChildren(
      ...result.incomplete.flatMap((unseen) => caveats(unseen, names.get(unseen.video_id))),
      hits.length
        ? h("div", { className: "gallery" }, hits)
        : muted(["Nothing is in memory yet. ", h("a", { href: "#" }, "Add a video"), " first."]),
    );
  } catch (error) {
    if (!signal.aborted) $("results-body").replaceChildren(problem(error.message));
  }
}
