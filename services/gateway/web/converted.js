// Plays a live source, or a file that the browser cannot: the server converts a few seconds at a time, just ahead of
// the playhead. The element's clock is the video's own, so captions and citations need no adjustment.

import { send, videoPath } from "./api.js";
import { isWatched } from "./catalog.js";
import { nextEvent, sleep } from "./dom.js";

const PIECE_SECONDS = 4;
const PIECES_AHEAD = 3;
const RETRY_MILLISECONDS = 2000;
/** A browser stalls a little before the end of what it has. */
const STALL_SECONDS = 0.5;

// An iPhone has only the managed kind.
const Source = window.MediaSource ?? window.ManagedMediaSource;

export const canConvert = () => Boolean(Source?.isTypeSupported('video/mp4; codecs="avc1.64002a,mp4a.40.2"'));

export class Conversion {
  #element;
  #latest;
  #signal;
  #source = new Source();
  #buffer;
  /** The numbers of the pieces that the browser has, and of those in which a live source recorded nothing. */
  #held = new Set();
  #empty = new Set();

  /** `latest()` returns the video as it now stands. Raise "grown" on the element when that has changed. */
  constructor(element, latest, signal) {
    [this.#element, this.#latest, this.#signal] = [element, latest, signal];
  }

  /** Feeds the element until the signal aborts. Rejects if the server cannot convert the video. */
  async run() {
    const [element, source, signal] = [this.#element, this.#source, this.#signal];
    element.disableRemotePlayback = true;
    element.src = URL.createObjectURL(source);
    await nextEvent(source, ["sourceopen"], signal);
    URL.revokeObjectURL(element.src);
    while (!signal.aborted) {
      const { duration } = this.#latest();
      if (source.readyState === "open" && !(source.duration >= duration)) source.duration = duration;
      this.#skipMissingFootage();
      let piece = this.#current;
      while (this.#held.has(piece)) piece += 1;
      if (piece <= this.#last && this.#isNear(piece) && !this.#empty.has(piece)) {
        const fetched = await this.#fetch(piece);
        if (fetched && !signal.aborted) await this.#append(piece, fetched);
      } else {
        const complete = piece > this.#last && !isWatched(this.#latest());
        if (complete && source.readyState === "open") source.endOfStream();
        await nextEvent(element, ["timeupdate", "seeking", "waiting", "grown"], signal);
      }
    }
  }

  /** While a source records, only whole pieces count. Otherwise the last takes the remainder, so that none is very short. */
  get #last() {
    const pieces = this.#latest().duration / PIECE_SECONDS;
    return (isWatched(this.#latest()) ? Math.floor(pieces) : Math.max(1, Math.round(pieces))) - 1;
  }

  get #current() {
    return Math.max(0, Math.min(this.#last, Math.floor(this.#element.currentTime / PIECE_SECONDS)));
  }

  #isNear(piece) {
    return this.#current - 1 <= piece && piece <= this.#current + PIECES_AHEAD;
  }

  #spanOf(piece) {
    const toTheEnd = piece === this.#last && !isWatched(this.#latest());
    return [piece * PIECE_SECONDS, toTheEnd ? this.#latest().duration : (piece + 1) * PIECE_SECONDS];
  }

  /** Moves the playhead past a drop-out, or past footage that is no longer kept, once there is footage after it. */
  #skipMissingFootage() {
    const piece = Math.floor((this.#element.currentTime + STALL_SECONDS) / PIECE_SECONDS);
    if (!this.#empty.has(piece)) return;
    const { gaps, live } = this.#latest();
    const next = (piece + 1) * PIECE_SECONDS;
    const time = Math.max(next, live.start, gaps.find(({ start, end }) => start <= next && next < end)?.end ?? 0);
    if (time < (this.#last + 1) * PIECE_SECONDS) this.#element.currentTime = time;
  }

  async #fetch(piece) {
    const [start, end] = this.#spanOf(piece);
    const request = new AbortController();
    const onSeek = () => piece === this.#current || this.#held.has(this.#current) || request.abort();
    this.#element.addEventListener("seeking", onSeek, { signal: request.signal });
    try {
      const path = `${videoPath(this.#latest().id)}/fragment?start=${start}&end=${end}`;
      const response = await send("GET", path, { signal: AbortSignal.any([this.#signal, request.signal]) });
      return { type: response.headers.get("Content-Type"), data: await response.arrayBuffer() };
    } catch (error) {
      if (error.status === 400 && this.#latest().live) this.#empty.add(piece);
      else if (error.status && ![429, 503].includes(error.status)) throw error;
      else if (!request.signal.aborted) await sleep(RETRY_MILLISECONDS);
      return null;
    } finally {
      request.abort();
    }
  }

  async #append(piece, { type, data }) {
    const buffer = (this.#buffer ??= this.#source.addSourceBuffer(type));
    const updated = () => nextEvent(buffer, ["updateend"], this.#signal);
    for (const far of [...this.#held].filter((each) => !this.#isNear(each))) {
      buffer.remove(...this.#spanOf(far));
      this.#held.delete(far);
      await updated();
    }
    // The window cuts off the silence with which the sound's encoder opens each piece.
    buffer.timestampOffset = piece * PIECE_SECONDS;
    buffer.appendWindowStart = Math.max(0, buffer.timestampOffset - 0.001);
    buffer.appendBuffer(data);
    await updated();
    this.#held.add(piece);
  }
}
