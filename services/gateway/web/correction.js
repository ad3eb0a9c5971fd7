// Correcting one line of a transcript, or a speaker's name throughout.

import { call, videoPath } from "./api.js";
import { $, fill, h, problem, working } from "./dom.js";
import { refresh } from "./polling.js";

/** `onDone` gets the saved cues, or nothing if the user cancelled. */
export function correctionForm(videoId, cue, cues, onDone) {
  const form = $("correction").content.firstElementChild.cloneNode(true);
  const state = form.querySelector(".state");
  const speakers = new Set(cues.map(({ speaker }) => speaker).filter(Boolean));
  fill(form.querySelector("datalist"), [...speakers].map((value) => h("option", { value })));
  [form.speaker.value, form.words.value] = [cue.speaker, cue.text];
  fill(form.querySelector("bdi"), cue.speaker);
  const renamed = () => Boolean(cue.speaker) && form.speaker.value.trim() !== cue.speaker;
  form.speaker.oninput = () => (form.everywhere.parentElement.hidden = !renamed());
  form.cancel.onclick = () => onDone();
  form.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") onDone();
    if (event.key === "Enter" && event.target === form.words) {
      event.preventDefault();
      form.save.click();
    }
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    form.save.disabled = true;
    fill(state, working("Saving"));
    try {
      const change = { text: form.words.value, speaker: form.speaker.value };
      onDone(await save(videoId, cue, change, renamed() && form.everywhere.checked));
      refresh();
    } catch (error) {
      fill(state, problem(error.message));
      form.save.disabled = false;
    }
  };
  return form;
}

/** The change is made to the server's present transcript, so that a correction from another tab is not undone. */
async function save(videoId, original, change, everywhere) {
  const path = `${videoPath(videoId)}/transcript`;
  const { cues } = await call("GET", path);
  const target = cues.find((cue) => ["start", "end", "text", "speaker"].every((field) => cue[field] === original[field]));
  if (!target) throw new Error("This line was changed elsewhere meanwhile. Cancel, and correct it again.");
  const corrected = cues.map((cue) => ({
    ...cue,
    words: [], // the server keeps the word times of unchanged lines
    ...(everywhere && cue.speaker === original.speaker && { speaker: change.speaker }),
    ...(cue === target && change),
  }));
  return (await call("PUT", path, { cues: corrected })).cues;
}
