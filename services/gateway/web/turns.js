// One turn of a conversation as it is shown: the question, then its answer, its hits, or what went wrong.

import { button, h, iconButton, muted, problem, working } from "./dom.js";
import { count, percent } from "./format.js";
import { caveats, confidence, moment, nearest } from "./parts.js";

const CITATIONS_SHOWN = 3;
const LONG_ANSWER_CHARS = 200;

/** `videoName` is null in the library's thread, where each citation names its own video. */
export function drawTurn(turn, videoName, { retry, remove }) {
  const cite = (item) => moment(item, videoName ?? item.video_name, videoName === null);
  const asked = [
    turn.options?.map((option, index) => `${String.fromCharCode(65 + index)}. ${option}`).join("   "),
    turn.videos && `Asked of ${count(turn.videos.length, "chosen video")}`,
  ];
  const heading = h("h3", { className: "clamp", dir: "auto" }, turn.searching && h("span", { className: "muted" }, "Search: "), turn.question);
  let body;
  if (turn.answer) body = answerOf(turn.answer, cite, videoName ?? "The library");
  else if (turn.found) body = hitsOf(turn.found, cite);
  else if (turn.step) body = h("div", { className: "row spread" }, working(turn.step), button("Stop", remove, "small"));
  else body = [turn.error ? problem(turn.error) : muted("No answer has come."), button("Try again", retry, "small")];
  return h(
    "article",
    {},
    h("div", { className: "row spread top" }, heading, !turn.step && iconButton("close", "Remove from the conversation", remove)),
    asked.filter(Boolean).map((text) => h("p", { className: "asked muted clamp", dir: "auto" }, text)),
    body,
  );
}

function answerOf(answer, cite, subject) {
  const [first, rest] = [answer.citations.slice(0, CITATIONS_SHOWN), answer.citations.slice(CITATIONS_SHOWN)];
  const className = answer.abstained || answer.answer.length > LONG_ANSWER_CHARS ? "answer long" : "answer";
  const text = h("p", { className, dir: "auto" }, answer.option && h("strong", {}, `${answer.option}. `), answer.answer);
  const cited = [
    first.map(cite),
    rest.length > 0 && h("details", {}, h("summary", {}, count(rest.length, "more moment")), rest.map(cite)),
  ];
  const verdict = answer.abstained
    ? [h("span", { className: "badge none" }, "No answer"), text]
    : [text, answer.check || answer.confidence ? confidence(answer) : h("span", { className: "badge none" }, "Not checked")];
  return [verdict, caveats(answer, subject), answer.abstained ? first.length > 0 && nearest(cited) : cited, stepsOf(answer)];
}

function stepsOf({ steps, policy, usage, examined }) {
  const facts = [
    count(steps.length, "step"),
    `${policy} policy`,
    `${usage.seconds.toFixed(1)} s`,
    examined !== null && `${percent(examined)} of the footage examined`,
  ];
  const list = h("ol", {}, steps.map((step) => h("li", { dir: "auto" }, step.summary)));
  return h("details", { className: "steps" }, h("summary", {}, facts.filter(Boolean).join(" · ")), list);
}

function hitsOf({ hits, incomplete, weak }, cite) {
  const nothing = [h("p", {}, "Nothing was found."), hits.length > 0 && nearest(hits.map(cite))];
  return [incomplete.map((unseen) => caveats(unseen)), weak || !hits.length ? nothing : hits.map(cite)];
}
