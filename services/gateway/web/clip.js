// The dialog that saves a range of a video as an MP4.

import { download, session, videoPath } from "./api.js";
import { $, fill, problem, saveFile, working } from "./dom.js";
import { stem } from "./format.js";
import { parseTime, timeAt } from "./times.js";

const SHORTEST_SUGGESTED_SECONDS = 4;

export function openClip(id, name, span) {
  const [dialog, form, state] = [$("clip"), $("clip-form"), $("clip-state")];
  const open = new AbortController();
  fill($("clip-name"), name);
  fill(state);
  form.start.value = timeAt(id, span.start);
  form.end.value = timeAt(id, Math.ceil(Math.max(span.end, span.start + SHORTEST_SUGGESTED_SECONDS)));
  form.save.disabled = false;
  form.cancel.onclick = () => dialog.close();
  dialog.onclose = () => dialog.open || open.abort();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [start, end] = [form.start, form.end].map(({ value }) => Math.max(0, parseTime(id, value, span.start)));
    if (Number.isNaN(start + end)) return fill(state, problem(`Write each time in the form ${timeAt(id, span.start)}.`));
    form.save.disabled = true;
    fill(state, working("Cutting the clip"));
    try {
      const clip = await download(`${videoPath(id)}/clip?start=${start}&end=${end}`, open.signal);
      saveFile(clip, `${stem(name)} ${timeAt(id, start)}-${timeAt(id, end)}.mp4`.replaceAll(":", "."));
      dialog.close();
    } catch (error) {
      if (open.signal.aborted) return;
      fill(state, problem(error.message));
      form.save.disabled = false;
    }
  };
  fill($("clip-limit"), `An MP4 of up to ${session.max_clip_seconds / 60} minutes.`);
  dialog.showModal();
}
