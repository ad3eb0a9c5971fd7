// A time in a video as it is shown: on the player's clock for a file, and on the wall clock for a live source.

import { videos } from "./catalog.js";
import { clock, parseClock } from "./format.js";

const DAY_SECONDS = 86_400;

function dateAt(id, seconds) {
  const origin = videos.get(id)?.live?.origin;
  return origin ? new Date(1000 * (origin + seconds)) : null;
}

/** The time without its day. */
export function timeAt(id, seconds) {
  return dateAt(id, seconds)?.toTimeString().slice(0, 8) ?? clock(seconds);
}

/** The time, after its day where that is not today. */
export function when(id, seconds) {
  const date = dateAt(id, seconds);
  if (!date || date.toDateString() === new Date().toDateString()) return timeAt(id, seconds);
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ${timeAt(id, seconds)}`;
}

export const during = (id, { start, end }) => when(id, start) + (timeAt(id, start) === timeAt(id, end) ? "" : `–${timeAt(id, end)}`);

/** The seconds that a typed time stands for, or NaN. A time of day is taken on the day that puts it nearest to `near`. */
export function parseTime(id, text, near) {
  const date = dateAt(id, near);
  if (!date) return parseClock(text);
  const typed = parseClock(text.split(":").length === 2 ? `${text.trim()}:00` : text);
  const ahead = typed - parseClock(timeAt(id, near));
  const wholeSecond = Math.floor(date / 1000) - videos.get(id).live.origin;
  return wholeSecond + ahead - DAY_SECONDS * Math.round(ahead / DAY_SECONDS);
}
