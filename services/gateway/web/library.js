// The front page: adding files, and the videos so far.

import { allVideos, keyframePath, upload } from "./api.js";
import { $, clock, h, keepUp, muted, problem, sentence } from "./dom.js";
import { linkTo, progress, underWay } from "./parts.js";

const SUBTITLES = /\.(srt|vtt|ass|ssa|ttml|dfxp|sbv|smi)$/i;
const stem = (file) => file.name.replace(/\.[^.]*$/, "");

export function showLibrary(signal) {
  let shown;
  keepUp(signal, async () => {
    const started = performance.now();
    const videos = await allVideos(signal);
    if (shown !== (shown = JSON.stringify(videos))) {
      const focused = document.activeElement.closest("#videos a")?.hash;
      $("videos").replaceChildren(...videos.map(card));
      [...$("videos").querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
    }
    $("library").classList.toggle("empty", videos.length === 0);
    // A large library is slow to list, so the pause grows with the time that it took.
    return (videos.some(underWay) ? 1 : 3) * Math.max(1000, 10 * (performance.now() - started));
  });
}

function card(video) {
  const poster = video.poster_id
    ? h("img", { src: keyframePath(video.id, video.poster_id), alt: "", loading: "lazy" })
    : h("span", {}, video.width ? "" : "Sound only");
  let state = muted(`${(video.disk_bytes / 1e6).toFixed(1)} MB${video.gaps.length ? " · has gaps" : ""}`);
  if (underWay(video)) state = progress(video);
  if (video.status === "failed") state = h("p", { className: "failed clamp" }, sentence(video.error));
  const name = h("strong", { className: "one-line", dir: "auto", title: video.name }, video.name);
  const top = h("div", { className: "poster" }, poster, h("time", {}, clock(video.duration)));
  return h("li", {}, h("a", { href: linkTo(video.id) }, top, h("div", { className: "body" }, name, state)));
}

export async function addFiles(files) {
  const subtitles = files.filter((file) => SUBTITLES.test(file.name));
  const videos = files.filter((file) => !SUBTITLES.test(file.name));
  const own = (video) =>
    subtitles.find((file) => stem(file) === stem(video)) ??
    subtitles.find((file) => videos.length === 1 || stem({ name: stem(file) }) === stem(video));
  const unused = subtitles.filter((file) => !videos.some((video) => own(video) === file));
  $("uploads").replaceChildren(
    ...unused.map((file) => problem(`${file.name} was left out. Add one subtitle file together with its video.`)),
  );
  for (const video of videos) {
    const bar = h("progress", { value: 0, ariaLabel: "Upload" });
    const row = h("div", { className: "progress" }, h("span", {}, `Sending ${video.name}`), bar);
    $("uploads").append(row);
    try {
      const added = await upload(video, own(video), (share) => (bar.value = share));
      row.remove();
      if (videos.length === 1 && unused.length === 0 && !location.hash) location.hash = linkTo(added.id);
    } catch (error) {
      row.replaceWith(problem(error.message));
    }
  }
}
