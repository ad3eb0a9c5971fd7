// The alerts of one live source: its sentences, a trial of a new one on past footage, and the events so far.

import { call, eventsOf, send, videoPath } from "./api.js";
import { videos } from "./catalog.js";
import { $, button, fill, h, iconButton, muted, problem, showList, working } from "./dom.js";
import { drawEvent } from "./events.js";
import { count } from "./format.js";
import { during } from "./times.js";

const EVENTS_SHOWN = 100;

export function showAlerts(id, signal) {
  const [form, outcome, path] = [$("alert-form"), $("trial"), `${videoPath(id)}/alerts`];
  const report = (error) => signal.aborted || fill(outcome, problem(error.message));
  let trial = new AbortController();
  let events = [];
  let reading = Promise.resolve();

  function showSentences({ alerts }) {
    const remove = (alert) => call("DELETE", `${path}/${alert.id}`, null, signal).then(showSentences, report);
    showList($("sentences"), alerts, (alert) =>
      h("li", { className: "row spread" }, h("span", { dir: "auto" }, alert.text), iconButton("close", `Remove the alert ${alert.text}`, () => remove(alert))),
    );
  }

  async function readEvents() {
    const response = await send("GET", `/v1/events?video=${id}&follow=false&after=${events[0]?.id ?? 0}`, { signal });
    const fresh = [];
    for await (const { event, data } of eventsOf(response)) if (event === "alert") fresh.push(data);
    if (signal.aborted) return;
    events = [...fresh.reverse(), ...events].slice(0, EVENTS_SHOWN);
    showList($("events"), events, (event) => h("li", { className: "cited" }, drawEvent(event)));
  }

  async function tryOut(text, stop) {
    const { duration, live } = videos.get(id);
    const start = Math.max(live.start, duration - Number(form.reach.value));
    const cancel = () => {
      trial.abort();
      fill(outcome);
    };
    fill(outcome, h("div", { className: "row spread" }, working("Trying it"), button("Stop", cancel, "small")));
    const result = await call("POST", `${path}/try`, { text, start }, stop);
    fill(
      outcome,
      h("strong", {}, `It would have fired ${count(result.events.length, "time")} in ${during(id, result)}.`),
      result.checks.map((check) => muted(`What is checked: ${check}`)),
      result.events.slice(0, EVENTS_SHOWN).map(drawEvent),
    );
  }

  async function add(text, stop) {
    showSentences(await call("POST", path, { text }, stop));
    form.sentence.value = "";
    fill(outcome);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const text = form.sentence.value.trim();
    if (!text) return;
    trial.abort();
    trial = new AbortController();
    const stop = AbortSignal.any([signal, trial.signal]);
    (event.submitter === form.add ? add : tryOut)(text, stop).catch((error) => stop.aborted || report(error));
  };
  form.reset();
  $("alerts").dataset.video = id;
  for (const part of ["trial", "sentences", "events"]) fill($(part));
  const update = () => (reading = reading.then(readEvents).catch(report));
  addEventListener("alerts", update, { signal });
  call("GET", path, null, signal).then(showSentences, report);
  update();
}
