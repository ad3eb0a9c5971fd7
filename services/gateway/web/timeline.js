// The bar under the player: a slider over the whole video that shows its chapters, closer looks and gaps.

import { $, fill, h } from "./dom.js";
import { when } from "./times.js";

const KEY_SECONDS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, PageDown: -60, PageUp: 60, Home: -Infinity, End: Infinity };

export class Timeline {
  #video;
  #memory = { supers: [], visits: [], gaps: [] };
  #time = 0;

  constructor(video, seek) {
    const bar = $("timeline");
    const timeAt = ({ clientX }) => {
      const { left, width } = bar.getBoundingClientRect();
      return this.#start + this.#length * Math.max(0, Math.min(1, (clientX - left) / width));
    };
    bar.onpointerdown = (event) => {
      if (event.button) return;
      bar.setPointerCapture(event.pointerId);
      seek(timeAt(event));
    };
    bar.onpointermove = (event) => {
      this.#describe(timeAt(event));
      if (bar.hasPointerCapture(event.pointerId)) seek(timeAt(event));
    };
    bar.onpointerleave = () => this.#describe(this.#time);
    bar.onkeydown = (event) => {
      if (!(event.key in KEY_SECONDS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      seek(this.#time + KEY_SECONDS[event.key]);
    };
    this.video = video;
  }

  /** A live source grows at its end, and loses footage at its start. */
  set video(video) {
    this.#video = video;
    [$("timeline").ariaValueMin, $("timeline").ariaValueMax] = [Math.floor(this.#start), Math.floor(video.duration)];
    this.memory = this.#memory;
    this.time = this.#time;
  }

  set memory({ supers, visits, gaps }) {
    this.#memory = { supers, visits, gaps };
    const place = (className, { start, end }) => {
      const element = h("span", { className });
      element.style.left = `${this.#percentAt(start)}%`;
      element.style.width = `${this.#percentAt(end) - this.#percentAt(start)}%`;
      return element;
    };
    fill(
      $("timeline"),
      supers.map((chapter) => place(chapter.label ? "super" : "super blank", chapter)),
      visits.map((visit) => place("look", visit)),
      gaps.map((gap) => place("gap", gap)),
    );
    const key = (name, text) => h("span", {}, h("i", { className: name }), text);
    fill($("legend"), visits.length > 0 && key("look", "Closer looks"), gaps.length > 0 && key("gap", "Missing"));
    if (!$("timeline").matches(":hover")) this.#describe(this.#time);
  }

  set time(time) {
    this.#time = time;
    const bar = $("timeline");
    bar.style.setProperty("--played", `${this.#percentAt(time)}%`);
    [bar.ariaValueNow, bar.ariaValueText] = [Math.floor(time), when(this.#video.id, time)];
    if (!bar.matches(":hover")) this.#describe(time);
  }

  get #start() {
    return this.#video.live?.start ?? 0;
  }

  get #length() {
    return this.#video.duration - this.#start || 1;
  }

  #percentAt(time) {
    return 100 * Math.max(0, Math.min(1, (time - this.#start) / this.#length));
  }

  /** Names the time under the pointer, or else the playhead's, and its chapter. */
  #describe(time) {
    const chapter = this.#memory.supers.findLast(({ start }) => start <= time);
    fill($("position"), h("time", {}, when(this.#video.id, time)), " ", h("bdi", {}, chapter?.label));
  }
}
