// The player. It plays the file itself where the browser can, else a conversion, else shows the stored keyframes.

import { filePath, keyframePath, send, videoPath, withTimeout } from "./api.js";
import { Conversion, canConvert } from "./converted.js";
import { $, fill, h, muted, sleep } from "./dom.js";
import { sentence } from "./format.js";

const RETRY_MILLISECONDS = 1000;

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export class Player {
  #video;
  #onTime;
  #signal;
  #element;
  #captions;
  /** Shows the captions of a recording without a picture, which a browser does not. */
  #spoken = h("p", { className: "spoken", dir: "auto", hidden: true });
  #still = null;
  #keyframes = [];
  #time = 0;
  #playing = false;
  /** Aborted when the element is given another source. */
  #loading = new AbortController();

  constructor(video, time, onTime, signal) {
    [this.#video, this.#time, this.#onTime, this.#signal] = [video, time, onTime, signal];
    const element = h(video.width ? "video" : "audio", { controls: true, playsInline: true, preload: "auto", ariaLabel: "Player" });
    [this.#element, this.#captions] = [element, element.addTextTrack("captions", "Transcript")];
    this.#captions.oncuechange = () => fill(this.#spoken, [...(this.#captions.activeCues ?? [])].map((cue) => [cue.getCueAsHTML(), " "]));
    if (video.poster_id && !time) element.poster = keyframePath(video.id, video.poster_id);
    element.ontimeupdate = element.onseeking = () => element.readyState && onTime((this.#time = element.currentTime));
    element.onplay = element.onpause = () => element.error || (this.#playing = !element.paused);
    this.#rememberCaptions();
    signal.addEventListener("abort", () => this.#unload());
    fill($("screen"), !video.width && this.#spoken, element);
    if (video.file_problem) this.#showKeyframes(sentence(video.file_problem));
    else if (video.live) this.#playConverted();
    else this.#playFile();
    onTime(time);
  }

  get time() {
    return this.#time;
  }

  set video(video) {
    this.#video = video;
    this.#element.dispatchEvent(new Event("grown"));
  }

  set keyframes(keyframes) {
    this.#keyframes = keyframes;
    this.#drawKeyframe();
  }

  set cues(cues) {
    for (const cue of [...(this.#captions.cues ?? [])]) this.#captions.removeCue(cue);
    for (const { start, end, speaker, text } of cues) {
      this.#captions.addCue(new VTTCue(start, end, escaped(speaker ? `${speaker}: ${text}` : text)));
    }
    $("captions").hidden = !cues.length || Boolean(this.#still);
    this.#spoken.hidden = !cues.length;
  }

  seek(time, play = false) {
    this.#onTime((this.#time = Math.max(this.#video.live?.start ?? 0, Math.min(time, this.#video.duration))));
    this.#playing ||= play;
    if (this.#still) this.#drawKeyframe();
    else this.#resume();
  }

  #resume() {
    this.#element.currentTime = this.#time;
    // A browser may refuse to start by itself, and its play button is then there to be pressed.
    if (this.#playing) this.#element.play().catch(() => {});
  }

  #unload() {
    this.#loading.abort();
    this.#loading = new AbortController();
    this.#element.onerror = this.#element.oncanplay = null;
    this.#element.removeAttribute("src");
    this.#element.load();
  }

  #playFile() {
    const [element, video] = [this.#element, this.#video];
    this.#unload();
    element.onerror = () => this.#recover();
    // A browser that lacks the codec of the picture or of the sound plays the other alone, and reports no error.
    element.oncanplay = () => {
      element.oncanplay = null;
      const silent = element.mozHasAudio === false || (window.chrome && element.webkitAudioDecodedByteCount === 0);
      if ((video.width && !element.videoWidth) || (video.has_sound && silent)) this.#playConverted();
    };
    element.src = filePath(video.id);
    this.#resume();
  }

  /** An error is the format's fault only if the server was there to send the file. */
  async #recover() {
    let interrupted = this.#element.error.code === MediaError.MEDIA_ERR_NETWORK;
    while (!this.#signal.aborted) {
      if (interrupted) await sleep(RETRY_MILLISECONDS);
      const probe = { headers: { Range: "bytes=0-0" }, signal: withTimeout(this.#signal) };
      const error = await send("GET", `${videoPath(this.#video.id)}/file`, probe).then(() => null, (failure) => failure);
      if (this.#signal.aborted) return;
      if (!error) return interrupted ? this.#playFile() : this.#playConverted();
      if (error.status < 500) return this.#showKeyframes(error.message);
      interrupted = true;
    }
  }

  #playConverted() {
    if (!canConvert()) return this.#showKeyframes("This browser cannot play the file.");
    this.#unload();
    const { signal } = this.#loading;
    const failed = (reason) => signal.aborted || this.#showKeyframes(`The video could not be converted. ${reason}`);
    this.#element.onerror = () => failed("");
    new Conversion(this.#element, () => this.#video, signal).run().catch((error) => failed(error.message));
    fill($("playing-as"), !this.#video.live && "Converted as it plays");
    this.#resume();
  }

  #showKeyframes(reason) {
    this.#unload();
    this.#still = h("img", { alt: "The stored keyframe nearest to this time" });
    const instead = this.#video.width ? "These are its stored keyframes; move through them on the timeline." : "Questions and search still work.";
    fill($("screen"), this.#still, muted(`${reason} ${instead}`));
    fill($("playing-as"));
    $("captions").hidden = true;
    this.#drawKeyframe();
  }

  #drawKeyframe() {
    if (!this.#still) return;
    const shown = this.#keyframes.find((keyframe) => keyframe.time >= this.#time - 0.01) ?? this.#keyframes.at(-1);
    this.#still.hidden = !shown;
    if (shown) this.#still.src = keyframePath(this.#video.id, shown.id);
  }

  /** Captions are switched by our button or by the browser's own menu. Either choice holds for every video. */
  #rememberCaptions() {
    const show = (on) => {
      this.#captions.mode = on ? "showing" : "hidden";
      $("captions").ariaPressed = on;
      this.#spoken.classList.toggle("off", !on);
    };
    const choose = (on) => {
      show(on);
      localStorage.setItem("captions", on);
    };
    show(localStorage.getItem("captions") !== "false");
    $("captions").onclick = () => choose(this.#captions.mode !== "showing");
    this.#element.textTracks.onchange = () => choose(this.#captions.mode === "showing");
  }
}
