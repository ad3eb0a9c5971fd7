// The bar under the player: a slider over the whole video that shows its chapters, closer looks and gaps.

import { $, fill, h } from "./dom.js";
import { clock } from "./format.js";

const KEY_SECONDS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, PageDown: -60, PageUp: 60, Home: -Infinity, End: Infinity };

export class Timeline {
  #duration;
  #chapters = [];
  #time = 0;

  constructor(duration, seek) {
    this.#duration = duration;
    const bar = $("timeline");
    const timeAt = ({ clientX }) => {
      const { left, width } = bar.getBoundingClientRect();
      return this.#duration * Math.max(0, Math.min(1, (clientX - left) / width));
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
    bar.ariaValueMax = Math.floor(duration);
    fill(bar);
  }

  set memory({ supers, visits, gaps }) {
    this.#chapters = supers;
    const place = (className, { start, end }) => {
      const element = h("span", { className });
      element.style.left = `${(100 * start) / this.#duration}%`;
      element.style.width = `${(100 * (end - start)) / this.#duration}%`;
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
    this.#describe(this.#time);
  }

  set time(time) {
    this.#time = time;
    const bar = $("timeline");
    bar.style.setProperty("--played", `${Math.min(100, (100 * time) / this.#duration)}%`);
    [bar.ariaValueNow, bar.ariaValueText] = [Math.floor(time), clock(time)];
    if (!bar.matches(":hover")) this.#describe(time);
  }

  /** Names the time under the pointer, or else the playhead's, and its chapter. */
  #describe(time) {
    const chapter = this.#chapters.findLast(({ start }) => start <= time);
    fill($("position"), h("time", {}, clock(time)), " ", h("bdi", {}, chapter?.label));
  }
}
