// Alerts as they fire, on any live source.
// A browser allows few connections to one server, so only a tab that is in sight keeps the stream open.

import { call, eventsOf, send, withTimeout } from "./api.js";
import { isWatched, videos } from "./catalog.js";
import { $, h, nextEvent, sleep } from "./dom.js";
import { confidence, playLink, thumbnail } from "./parts.js";
import { during } from "./times.js";
import { addRow } from "./tray.js";

const RETRY_MILLISECONDS = 2000;
const ROWS_IN_TRAY = 3;

const rows = [];

/** Raises "alerts" on the window whenever there may be new events. It goes on after the last one that it got. */
export async function followEvents() {
  let after = null;
  for (; ; await sleep(RETRY_MILLISECONDS)) {
    if (document.hidden || document.body.dataset.view === "sign-in" || ![...videos.values()].some(isWatched)) continue;
    const stream = new AbortController();
    nextEvent(document, ["visibilitychange"], stream.signal).then(() => stream.abort());
    try {
      after ??= (await call("GET", "/v1/events/page", null, withTimeout())).last_id;
      const response = await send("GET", `/v1/events?after=${after}`, { signal: stream.signal });
      dispatchEvent(new Event("alerts"));
      for await (const { event, data } of eventsOf(response)) {
        if (event !== "alert") continue;
        after = data.id;
        announce(data);
      }
    } catch {
      // The view's own polling reports a server that is away.
    }
    stream.abort();
  }
}

function announce(event) {
  dispatchEvent(new Event("alerts"));
  if ($("alerts").checkVisibility() && $("alerts").dataset.video === event.video_id) return;
  const row = addRow(`Alert: ${videos.get(event.video_id)?.name ?? "another source"}`);
  row.announce(Object.assign(drawEvent(event), { onclick: row.close }));
  rows.push(row);
  if (rows.length > ROWS_IN_TRAY) rows.shift().close();
}

/** An event with its picture, time and confidence, as a link that plays it. */
export function drawEvent(event) {
  const words = h(
    "span",
    { className: "words" },
    h("span", { className: "clamp", dir: "auto" }, event.alert),
    h("time", {}, during(event.video_id, event)),
    event.text && h("q", { className: "clamp muted", dir: "auto" }, event.text),
    confidence(event),
  );
  return playLink(event.video_id, event.start, "moment", thumbnail(event.video_id, event.keyframe_id), words);
}
