// Plays a video that the browser cannot: the server converts a few seconds at a time, just ahead of the playhead.

import { send, videoPath } from "./api.js";
import { nextEvent, sleep } from "./dom.js";

const PIECE_SECONDS = 6;
const PIECES_AHEAD = 2;
const RETRY_MILLISECONDS = 2000;

// An iPhone has only the managed kind.
const Source = window.MediaSource ?? window.ManagedMediaSource;

export const canConvert = () => Boolean(Source?.isTypeSupported('video/mp4; codecs="avc1.64002a,mp4a.40.2"'));

/** Feeds the element until the signal aborts. Rejects if the server cannot convert the video. */
export async function playConverted(element, video, signal) {
  const source = new Source();
  element.disableRemotePlayback = true;
  element.src = URL.createObjectURL(source);
  await nextEvent(source, ["sourceopen"], signal);
  URL.revokeObjectURL(element.src);
  if (signal.aborted) return;
  source.duration = video.duration;

  // The last piece takes the remainder, so that none is very short.
  const last = Math.max(0, Math.round(video.duration / PIECE_SECONDS) - 1);
  const spanOf = (piece) => [piece * PIECE_SECONDS, piece === last ? video.duration : (piece + 1) * PIECE_SECONDS];
  const current = () => Math.min(last, Math.floor(element.currentTime / PIECE_SECONDS));
  const isNear = (piece) => current() - 1 <= piece && piece <= current() + PIECES_AHEAD;
  const held = new Set();
  let buffer;

  async function fetchPiece(piece) {
    const [start, end] = spanOf(piece);
    const request = new AbortController();
    const onSeek = () => piece === current() || held.has(current()) || request.abort();
    element.addEventListener("seeking", onSeek, { signal: request.signal });
    try {
      const path = `${videoPath(video.id)}/fragment?start=${start}&end=${end}`;
      const response = await send("GET", path, { signal: AbortSignal.any([signal, request.signal]) });
      return { type: response.headers.get("Content-Type"), data: await response.arrayBuffer() };
    } catch (error) {
      if (error.status && ![429, 503].includes(error.status)) throw error;
      if (!request.signal.aborted) await sleep(RETRY_MILLISECONDS);
      return null;
    } finally {
      request.abort();
    }
  }

  async function append(piece, { type, data }) {
    buffer ??= source.addSourceBuffer(type);
    for (const far of [...held].filter((each) => !isNear(each))) {
      buffer.remove(...spanOf(far));
      held.delete(far);
      await nextEvent(buffer, ["updateend"], signal);
    }
    // The window cuts off the silence with which the sound's encoder opens each piece.
    buffer.timestampOffset = spanOf(piece)[0];
    buffer.appendWindowStart = Math.max(0, buffer.timestampOffset - 0.001);
    buffer.appendBuffer(data);
    await nextEvent(buffer, ["updateend"], signal);
    held.add(piece);
  }

  while (!signal.aborted) {
    let piece = current();
    while (held.has(piece)) piece += 1;
    if (piece <= last && isNear(piece)) {
      const fetched = await fetchPiece(piece);
      if (fetched && !signal.aborted) await append(piece, fetched);
    } else {
      if (piece > last && source.readyState === "open") source.endOfStream();
      await nextEvent(element, ["timeupdate", "seeking"], signal);
    }
  }
}
