// Keeping a view up to date. A tab that is out of sight asks the server nothing.

import { nextEvent, warn } from "./dom.js";

const RETRY_MILLISECONDS = 2000;

/** Makes every view that polls do so at once, as after a change that this page made. */
export const refresh = () => document.dispatchEvent(new Event("refresh"));

// Whoever comes back from a terminal may have added a video there.
addEventListener("focus", refresh);

/** Calls `work` now and after each pause that it returns, until the signal aborts. Errors show and are retried. */
export async function keepUp(signal, work) {
  let failed = false;
  while (!signal.aborted) {
    const round = new AbortController();
    // Listening starts before the work, so that a change made meanwhile is not missed.
    const woken = nextEvent(document, ["refresh", "visibilitychange"], AbortSignal.any([signal, round.signal]));
    let pause = RETRY_MILLISECONDS;
    try {
      pause = await work();
      if (failed) warn("");
      failed = false;
    } catch (error) {
      if (!signal.aborted) warn(error.message);
      failed = true;
    }
    setTimeout(() => round.abort(), pause);
    await woken;
    if (document.hidden) await nextEvent(document, ["visibilitychange"], signal);
  }
}
