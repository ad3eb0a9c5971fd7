// The transcript: it follows the player, and can be searched, corrected and downloaded.

import { download, videoPath } from "./api.js";
import { isWatched } from "./catalog.js";
import { correctionForm } from "./correction.js";
import { $, fill, h, iconButton, saveFile, warn } from "./dom.js";
import { findInCues, marked } from "./finding.js";
import { count, stem } from "./format.js";
import { playLink } from "./parts.js";
import { when } from "./times.js";

const LINES_AT_ONCE = 400;
/** A speaker who goes on is named again this often, so that the name is always in sight. */
const SPEAKER_EVERY_LINES = 10;
const EXTENSIONS = { text: "txt", srt: "srt", vtt: "vtt" };

export class Transcript {
  #video;
  #cues = [];
  /** The indexes of the cues that match the search, and the first of them that is drawn. */
  #matching = [];
  #first = 0;
  #marks = new Map();
  #rows = new Map();
  #current = -1;
  #time = 0;
  #following = true;
  #editing = false;

  constructor(video) {
    this.#video = video;
    const lines = $("lines");
    $("find").value = "";
    $("find").oninput = () => this.#search();
    $("download").onchange = ({ target }) => {
      this.#download(target.value);
      target.value = "";
    };
    // Scrolling by hand stops the following, which would otherwise pull the text away from the reader.
    lines.onwheel = lines.ontouchmove = () => this.#follow(false);
    lines.onpointerdown = ({ target }) => target === lines && this.#follow(false);
    lines.onkeydown = ({ key }) => /^(Arrow|Page|Home|End|Tab)/.test(key) && this.#follow(false);
    lines.onclick = ({ target }) => target.closest("a") && this.#follow(true);
    $("follow").onclick = () => {
      $("find").value = "";
      this.#follow(true);
      this.#search();
    };
    this.#follow(true);
    this.#search();
  }

  /** `video` says whether they can be corrected yet. */
  show(video, cues) {
    [this.#video, this.#cues] = [video, cues];
    if (!this.#editing) this.#search(this.#first);
  }

  set time(time) {
    this.#time = time;
    const current = this.#cues.findLastIndex((cue) => cue.start <= time + 0.01);
    if (current === this.#current) return;
    this.#rows.get(this.#current)?.removeAttribute("aria-current");
    this.#current = current;
    this.reveal();
  }

  /** Marks the line that is being said and, while following, scrolls to it. */
  reveal() {
    const scrolls = this.#following && !this.#editing && !$("find").value && this.#current >= 0;
    if (scrolls && !this.#rows.has(this.#current)) this.#draw(this.#current - LINES_AT_ONCE / 4);
    const [row, lines] = [this.#rows.get(this.#current), $("lines")];
    row?.setAttribute("aria-current", "true");
    if (scrolls && row) lines.scrollTop = row.offsetTop - lines.clientHeight / 3;
  }

  #follow(on) {
    this.#following = on;
    $("follow").hidden = on;
  }

  #search(first = 0) {
    const sought = $("find").value.trim();
    this.#marks = findInCues(this.#cues, sought);
    this.#matching = [...this.#cues.keys()].filter((index) => !sought || this.#marks.has(index));
    const none = this.#video.version_id && !isWatched(this.#video) ? "This video has no speech and no subtitles." : "Words appear here as they are recognised.";
    fill($("found"), !this.#cues.length ? none : sought && count(this.#matching.length, "matching line"));
    $("transcript-tools").hidden = !this.#cues.length;
    this.#current = this.#cues.findLastIndex((cue) => cue.start <= this.#time + 0.01);
    this.#draw(first);
    this.reveal();
  }

  /** A long transcript is drawn a few hundred lines at a time. */
  #draw(first) {
    this.#editing = false;
    this.#first = first = Math.max(0, Math.min(first, this.#matching.length - LINES_AT_ONCE));
    const shown = this.#matching.slice(first, first + LINES_AT_ONCE);
    const focused = [...this.#rows].find(([, row]) => row.contains(document.activeElement))?.[0];
    this.#rows = new Map(shown.map((index, place) => [index, this.#row(index, this.#cues[shown[place - 1]])]));
    const turn = (label, step, anchor) => {
      const onclick = () => {
        this.#follow(false);
        this.#draw(first + step);
        this.#rows.get(anchor).querySelector("a").focus();
      };
      return h("li", { className: "turn" }, h("button", { type: "button", className: "small", onclick }, label));
    };
    fill(
      $("lines"),
      first > 0 && turn("Earlier lines", 1 - LINES_AT_ONCE, shown[0]),
      [...this.#rows.values()],
      first + shown.length < this.#matching.length && turn("Later lines", LINES_AT_ONCE - 1, shown.at(-1)),
    );
    this.#rows.get(focused)?.querySelector("a").focus({ preventScroll: true });
  }

  #row(index, previous) {
    const cue = this.#cues[index];
    const named = cue.speaker !== previous?.speaker || index % SPEAKER_EVERY_LINES === 0;
    const speaker = cue.speaker && named && h("strong", {}, cue.speaker);
    const { id, status, live } = this.#video;
    const time = when(id, cue.start);
    const words = marked(cue.text, this.#marks.get(index));
    const link = playLink(id, cue.start, "line", h("time", {}, time), h("span", { dir: "auto" }, speaker, words));
    link.draggable = false;
    const edit = () => {
      if (this.#editing) this.#search(this.#first);
      this.#editing = true;
      const form = correctionForm(id, cue, this.#cues, (saved) => {
        if (!form.isConnected) return;
        this.#cues = saved ?? this.#cues;
        this.#search(this.#first);
        this.#rows.get(index)?.querySelector("a").focus();
      });
      this.#follow(false);
      fill(this.#rows.get(index), form);
      form.words.focus();
    };
    return h("li", {}, link, status === "ready" && !live && iconButton("edit", `Correct the line at ${time}`, edit));
  }

  async #download(format) {
    const { id, name } = this.#video;
    try {
      saveFile(await download(`${videoPath(id)}/transcript?format=${format}`), `${stem(name)}.${EXTENSIONS[format]}`);
    } catch (error) {
      warn(error.message);
    }
  }
}
