// A video's notes. Writing them can take minutes and a large model, so the first time waits for a click.

import { call, videoPath } from "./api.js";
import { $, button, fill, h, muted, problem, working } from "./dom.js";
import { count } from "./format.js";
import { caveats, playLink } from "./parts.js";
import { when } from "./times.js";

/** The browser remembers for which version the server has kept notes, and shows those at once. */
export const notesKey = (id) => `notes:${id}`;

export function showNotes(video, signal) {
  const place = $("notes");

  async function write() {
    fill(place, working("Writing the notes"), muted("This can take some minutes. What is finished is kept if you leave."));
    try {
      const notes = await call("POST", `${videoPath(video.id)}/notes`, null, signal);
      fill(place, caveats(notes), notes.chapters.map((chapter) => drawChapter(video.id, chapter)));
      if (!notes.notices.length) localStorage.setItem(notesKey(video.id), notes.version_id);
    } catch (error) {
      if (!signal.aborted) fill(place, problem(error.message), button("Try again", write));
    }
  }

  if (!video.version_id) fill(place, muted("Notes can be written once the video has been added."));
  else if (localStorage.getItem(notesKey(video.id)) === video.version_id) write();
  else {
    const about = "The key points of each chapter, checked against what is said. The first notes may download a model of 3.4 GB.";
    fill(place, muted(about), button("Write notes", write, "primary"));
  }
}

function drawChapter(id, { start, title, points, left_out }) {
  const line = (time, ...text) => playLink(id, time, "line", h("time", {}, when(id, time)), h("span", { dir: "auto" }, text));
  return h(
    "section",
    {},
    h("h3", {}, line(start, title)),
    points.map((point) => line(point.start, point.quoted ? h("q", {}, point.text) : point.text)),
    left_out > 0 && muted(`And ${count(left_out, "shorter scene")}.`),
  );
}
