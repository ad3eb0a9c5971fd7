// One video: its state while it builds, the player, the outline and the questions.

import { call, videoPath } from "./api.js";
import { showAsking } from "./asking.js";
import { $, clock, h, keepUp, muted, problem, sentence, warn } from "./dom.js";
import { movePlayhead, showChapters, showTimeline } from "./outline.js";
import { caveats, progress, underWay } from "./parts.js";
import { Player } from "./player.js";

const DRAFT_MILLISECONDS = 5000;

/** Returns a function that seeks the player. */
export function showVideo(signal, id, startTime) {
  let player, shownVersion, shownAt = 0;
  for (const part of ["name", "facts", "state", "screen", "timeline", "legend", "chapters"]) $(part).replaceChildren();
  movePlayhead(0);
  showAsking(signal, id);
  $("delete").onclick = () => confirmDelete(id);

  keepUp(signal, async () => {
    const video = await call("GET", videoPath(id), null, signal).catch((error) => {
      throw error.status === 404 ? new Error("This video is not in the library. Go back to add it again.") : error;
    });
    showState(video);
    if (!player) {
      player = new Player(video, (time) => movePlayhead(time / video.duration), signal);
      if (startTime) player.seek(startTime);
    }
    const draftDue = underWay(video) && Date.now() - shownAt > DRAFT_MILLISECONDS;
    if (video.searchable && (shownVersion !== video.version_id || (!video.version_id && draftDue))) {
      const memory = await call("GET", `${videoPath(id)}/memory`, null, signal);
      [shownVersion, shownAt] = [memory.draft ? null : memory.version_id, Date.now()];
      player.keyframes = memory.macros.flatMap((macro) => macro.keyframes);
      showTimeline(memory);
      showChapters(memory);
    }
    return underWay(video) ? 700 : 5000;
  });

  return (time) => {
    player?.seek(time);
    $("screen").scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
}

function showState(video) {
  document.title = `${video.name} · VideoEvolve`;
  $("name").textContent = video.name;
  const size = video.width ? `${video.width}×${video.height}` : "Sound only";
  $("facts").textContent = `${clock(video.duration)} · ${size}`;
  let state = caveats({ gaps: video.gaps, notices: [video.damage, video.subtitles_problem, ...video.notices] });
  if (underWay(video)) {
    const hint = video.searchable ? "You can ask now. Answers use what is finished." : "You can ask in a moment.";
    state = [h("div", { className: "panel building" }, progress(video), muted(hint))];
  }
  if (video.status === "failed") {
    state = [problem(`${sentence(video.error)} Add the file again to go on: what is finished is kept.`)];
  }
  if ($("state").textContent !== state.map((each) => each.textContent).join("")) $("state").replaceChildren(...state);
  for (const button of $("ask").querySelectorAll("button")) button.disabled = !video.searchable;
}

function confirmDelete(id) {
  const dialog = $("confirm");
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "delete") return;
    call("DELETE", videoPath(id)).then(() => (location.hash = ""), (error) => warn(error.message));
  };
  dialog.showModal();
}
