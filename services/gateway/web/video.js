// One video: its state while it builds, the player, and the panels around it.

import { showAlerts } from "./alerts.js";
import { call, videoPath, withTimeout } from "./api.js";
import { fetchVideo, isWatched, underWay, videos } from "./catalog.js";
import { showChapters } from "./chapters.js";
import { openClip } from "./clip.js";
import { showConversation } from "./conversation.js";
import { $, confirmed, fill, fillIfChanged, h, muted, problem, warn } from "./dom.js";
import { clock, sentence } from "./format.js";
import { isAtLiveEdge, liveBadge, liveEdge, liveFacts, liveNotices, stopWatching } from "./live.js";
import { notesKey, showNotes } from "./notes.js";
import { caveats, linkTo, progress } from "./parts.js";
import { Player } from "./player.js";
import { keepUp } from "./polling.js";
import { forgetResults } from "./results.js";
import { selectTab } from "./tabs.js";
import { forgetVideo } from "./threads.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

const DRAFT_MILLISECONDS = 5000;
/** A live source's memory changes every few seconds, and costs more to fetch the longer it is. */
const LIVE_MILLISECONDS_PER_SECOND = 10;
const ADDRESS_MILLISECONDS = 400;
const SUGGESTED_CLIP_SECONDS = 15;

export class OpenVideo {
  #signal;
  #start;
  #video;
  #player;
  #timeline;
  #transcript;
  #updateConversation;
  #shown = { version: undefined, at: 0 };
  #notesVersion;
  #addressTimer = null;

  /** `start` is the `time` to open at, or null, and whether to `play`. `onGone` is called if the video is not in the library. */
  constructor(id, start, signal, onGone) {
    [this.id, this.#start, this.#signal] = [id, start, signal];
    for (const part of ["state", "screen", "legend", "playing-as", "chapter-list", "notes"]) fill($(part));
    $("video").classList.add("loading");
    $("captions").hidden = true;
    keepUp(signal, async () => {
      const video = await fetchVideo(this.id, signal);
      if (!video) {
        forget(this.id);
        return onGone();
      }
      this.#video = video;
      if (!this.#timeline) this.#open(video);
      if (!this.#player && video.duration) this.#openPlayer(video);
      if (this.#player) this.#player.video = this.#timeline.video = video;
      this.#showState(video, video.live ? await liveNotices(video, signal) : []);
      await this.#showMemory(video);
      if (isWatched(video)) return 2000;
      return underWay(video) ? 700 : 5000;
    });
  }

  seek(time, play) {
    this.#start = { time, play };
    this.#player?.seek(time ?? 0, play);
    $("screen").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  #open(video) {
    const signal = this.#signal;
    this.id = video.id; // the address may have had its name
    this.#updateConversation = showConversation($("ask"), video.id, signal);
    this.#timeline = new Timeline(video, (time) => this.#player?.seek(time));
    this.#transcript = new Transcript(video);
    if (video.live) showAlerts(video.id, signal);
    $("alerts-tab").hidden = !video.live;
    $("stop").onclick = () => stopWatching(this.#video);
    $("go-live").onclick = () => this.seek(liveEdge(this.#video), true);
    $("transcript").addEventListener("shown", () => this.#transcript.reveal(), { signal });
    $("notes").addEventListener("shown", () => this.#showNotes(), { signal });
    $("delete").onclick = () => remove(this.#video);
    $("cut").onclick = () => {
      const start = Math.max(0, Math.min(this.#player.time, this.#video.duration - 1));
      openClip(video.id, this.#video.name, { start, end: Math.min(start + SUGGESTED_CLIP_SECONDS, this.#video.duration) });
    };
    $("video").classList.remove("loading");
    selectTab("ask");
  }

  /** A source that is recording opens at its newest footage, unless the address names a time. */
  #openPlayer(video) {
    const { time, play } = isWatched(video) && this.#start.time === null ? { time: liveEdge(video), play: true } : this.#start;
    const inside = Math.max(video.live?.start ?? 0, Math.min(time ?? 0, video.duration));
    this.#player = new Player(video, inside, (now) => this.#onTime(now), this.#signal);
    if (play) this.#player.seek(inside, true);
  }

  /** The address keeps the player's time, for a reload or a copied link. Browsers limit how often it may change. */
  #onTime(time) {
    this.#timeline.time = this.#transcript.time = time;
    this.#addressTimer ??= setTimeout(() => {
      this.#addressTimer = null;
      const now = this.#player.time;
      const address = linkTo(this.id, isAtLiveEdge(this.#video, now) ? undefined : Math.floor(now) || undefined);
      const isOpen = !this.#signal.aborted && location.hash.startsWith(linkTo(this.id));
      if (isOpen && address !== location.hash) history.replaceState(history.state, "", address);
    }, ADDRESS_MILLISECONDS);
  }

  #showState(video, troubles) {
    document.title = `${video.name} · VideoEvolve`;
    fillIfChanged($("name"), video.name);
    const size = video.width ? `${video.width}×${video.height}` : video.has_sound && "Sound only";
    const facts = [video.live ? liveFacts(video) : clock(video.duration), size].filter(Boolean).join(" · ");
    fillIfChanged($("facts"), liveBadge(video), " ", facts);
    const notices = [...troubles, video.damage, video.subtitles_problem, ...video.notices];
    // A live source's gaps are on its timeline.
    let state = caveats({ video_id: video.id, gaps: video.live ? [] : video.gaps, notices });
    if (underWay(video) && !video.live) {
      const hint = video.searchable ? "You can ask now. Answers use what is finished." : "You can ask as soon as a part is finished.";
      state = h("div", { className: "panel building" }, progress(video), muted(hint));
    }
    if (video.status === "failed" && !video.live) state = problem(`${sentence(video.error)} Add the file again to go on: what is finished is kept.`);
    fillIfChanged($("state"), state);
    $("cut").hidden = Boolean(video.file_problem) || !this.#player;
    $("stop").hidden = !isWatched(video);
    $("go-live").hidden = !isWatched(video) || !this.#player;
    this.#updateConversation({ videoName: video.name, ready: video.searchable });
    if (!$("notes").hidden && !isWatched(video)) this.#showNotes();
  }

  #showNotes() {
    if (this.#notesVersion === this.#video.version_id) return;
    this.#notesVersion = this.#video.version_id;
    showNotes(this.#video, this.#signal);
  }

  async #showMemory(video) {
    const version = `${video.version_id} ${video.status}`;
    const draftDue = !video.version_id && underWay(video) && Date.now() - this.#shown.at > DRAFT_MILLISECONDS;
    const livePause = Math.max(DRAFT_MILLISECONDS, LIVE_MILLISECONDS_PER_SECOND * (video.duration - (video.live?.start ?? 0)));
    if (isWatched(video) && Date.now() - this.#shown.at < livePause) return;
    if (!this.#player || !video.searchable || (version === this.#shown.version && !draftDue)) return;
    const get = (part) => call("GET", `${videoPath(video.id)}/${part}`, null, withTimeout(this.#signal));
    const [memory, { cues }] = await Promise.all([get("memory"), get("transcript")]);
    this.#shown = { version, at: Date.now() };
    this.#player.keyframes = memory.macros.flatMap((macro) => macro.keyframes);
    this.#player.cues = cues;
    this.#timeline.memory = memory;
    this.#transcript.show(video, cues);
    showChapters(memory);
  }
}

/** Removes what this browser holds of a video that is no longer in the library. */
function forget(id) {
  videos.delete(id);
  forgetVideo(id);
  forgetResults();
  localStorage.removeItem(notesKey(id));
}

async function remove({ id, name }) {
  const text = "Its memory, its conversation and the uploaded copy are removed. Your own file stays where it is.";
  if (!(await confirmed(`Delete ${name}?`, text, "Delete for good"))) return;
  try {
    await call("DELETE", videoPath(id));
    forget(id);
    location.replace("#");
  } catch (error) {
    warn(error.message);
  }
}
