// The browser's own player where it can play the file, and the stored keyframes where it cannot.

import { keyframePath, videoPath } from "./api.js";
import { $, clock, h, muted } from "./dom.js";

export class Player {
  #video;
  #onTime;
  #element = null;
  #keyframes = [];
  #time = 0;
  #draw = () => {};

  constructor(video, onTime, signal) {
    this.#video = video;
    this.#onTime = onTime;
    signal.addEventListener("abort", () => $("screen").replaceChildren());
    if (video.file_problem) {
      this.#showKeyframes("The video's file is not on the server");
      return;
    }
    const element = h(video.width ? "video" : "audio", { controls: true, playsInline: true, preload: "auto" });
    const unplayable = () => signal.aborted || this.#showKeyframes("This browser cannot play the file");
    element.onerror = unplayable;
    // With a picture in a codec that it lacks, a browser plays the sound alone and reports no error.
    element.onloadedmetadata = () => video.width && !element.videoWidth && unplayable();
    element.ontimeupdate = () => onTime((this.#time = element.currentTime));
    if (video.poster_id) element.poster = keyframePath(video.id, video.poster_id);
    element.src = `${videoPath(video.id)}/file`;
    $("screen").replaceChildren((this.#element = element));
  }

  set keyframes(keyframes) {
    this.#keyframes = keyframes;
    this.#draw();
  }

  seek(time) {
    this.#onTime((this.#time = time));
    if (this.#element) this.#element.currentTime = time;
    this.#draw();
  }

  #showKeyframes(reason) {
    const { id, duration, width } = this.#video;
    this.#element = null;
    if (!width) {
      $("screen").replaceChildren(muted(`${reason}. Questions and search still work.`));
      return;
    }
    const picture = h("img", { alt: "The stored keyframe nearest to this time" });
    const slider = h("input", { type: "range", max: duration, step: 1, ariaLabel: "Time" });
    const time = h("time");
    slider.oninput = () => this.seek(Number(slider.value));
    this.#draw = () => {
      const shown = this.#keyframes.find((keyframe) => keyframe.time >= this.#time - 0.01) ?? this.#keyframes.at(-1);
      picture.hidden = !shown;
      if (shown) picture.src = keyframePath(id, shown.id);
      slider.value = this.#time;
      time.textContent = clock(this.#time);
    };
    const controls = h("div", { className: "row" }, time, slider);
    $("screen").replaceChildren(picture, controls, muted(`${reason}, so these are its stored keyframes.`));
    this.#draw();
  }
}
