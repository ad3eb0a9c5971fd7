// Questions and searches on one video, newest first.

import { ask, call, videoPath } from "./api.js";
import { $, h, muted, percent, problem } from "./dom.js";
import { caveats, moment } from "./parts.js";

export function showAsking(signal, id) {
  const form = $("ask");
  const hint = muted("Ask what is said, written or seen. Each answer links to the moments behind it.");
  form.reset();
  $("thread").replaceChildren(hint);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = form.question.value.trim();
    const searching = event.submitter?.value === "search";
    const waiting = h("p", { className: "muted working" }, searching ? "Searching" : "Looking through the video");
    const entry = h("article", {}, h("h3", { dir: "auto" }, text), waiting);
    hint.remove();
    $("thread").prepend(entry);
    form.question.select();
    try {
      waiting.replaceWith(...(await (searching ? search(signal, id, text) : answer(signal, id, text, waiting))));
    } catch (error) {
      waiting.replaceWith(problem(error.message));
    }
  };
}

async function search(signal, id, query) {
  const { hits, incomplete, weak } = await call("POST", `${videoPath(id)}/search`, { query, top_k: 6 }, signal);
  const found = hits.length ? hits.map((hit) => moment(id, hit)) : [muted("Nothing was found. Try other words.")];
  const doubt = weak && hits.length ? muted("Nothing matches well. The nearest moments:") : "";
  return [...incomplete.flatMap((unseen) => caveats(unseen)), doubt, ...found];
}

async function answer(signal, id, question, waiting) {
  const form = $("ask");
  const options = form.choices.value.split("\n").map((line) => line.trim()).filter(Boolean);
  const steps = h("ol", { className: "steps" });
  waiting.before(steps);
  const onStep = (step) => steps.append(h("li", { dir: "auto" }, step.summary));
  const result = await ask(id, { question, options, memory_only: form.memoryOnly.checked }, onStep, signal);
  const facts = [
    `${result.steps.length} step${result.steps.length === 1 ? "" : "s"}`,
    !result.abstained && `${percent(result.confidence)} confidence${result.calibrated ? "" : " (uncalibrated)"}`,
    `${result.policy} policy`,
    `${result.usage.seconds.toFixed(1)} s`,
    result.examined !== null && `${percent(result.examined)} of the video examined`,
  ];
  const lead = result.abstained ? "No answer. " : result.option && `${result.option}. `;
  return [
    h("p", { className: result.answer.length > 200 ? "answer long" : "answer", dir: "auto" }, lead && h("strong", {}, lead), result.answer),
    ...caveats(result),
    result.abstained && result.citations.length ? muted("The nearest moments:") : "",
    ...result.citations.map((citation) => moment(id, citation)),
    h("details", {}, h("summary", {}, facts.filter(Boolean).join(" · ")), steps),
  ];
}
