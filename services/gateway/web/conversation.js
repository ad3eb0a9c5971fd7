// The form for questions and the thread under it, newest first. One video has one, and so has the library.

import { ask, call, session, videoPath } from "./api.js";
import { $, confirmed, fill, problem, showList } from "./dom.js";
import { count } from "./format.js";
import { refresh } from "./polling.js";
import { LIBRARY, addTurn, clearThread, isUnsaved, removeTurn, turnsOf, updateTurn } from "./threads.js";
import { drawTurn } from "./turns.js";

const HISTORY_TURNS = 8;

/** The turns that this tab waits for, by id. They go on when the user leaves the view. */
const running = new Map();

/** Shows a thread in `place`. Returns a function that takes changes to `videoName`, `chosen` and `ready`. */
export function showConversation(place, thread, signal) {
  const panel = $("conversation").content.firstElementChild.cloneNode(true);
  const [form, list, refusal] = ["form", ".thread", ".refusal"].map((selector) => panel.querySelector(selector));
  const scope = { videoName: null, chosen: [], ready: false };
  const inLibrary = thread === LIBRARY;

  function draw() {
    const turns = turnsOf(thread).map((turn) => ({ ...turn, step: running.get(turn.id)?.step })).reverse();
    const actions = (turn) => ({ remove: () => remove(turn), retry: () => retry(turn) });
    const remove = (turn) => {
      running.get(turn.id)?.stop.abort();
      removeTurn(thread, turn.id);
    };
    const retry = (turn) => {
      remove(turn);
      start(thread, { ...turn, error: undefined });
    };
    showList(list, turns, (turn) => drawTurn(turn, scope.videoName, actions(turn)));
    panel.querySelector(".hint").hidden = turns.length > 0;
    panel.querySelector(".unsaved").hidden = !isUnsaved(thread);
    form.clear.hidden = turns.length === 0;
    form.ask.disabled = form.search.disabled = !scope.ready;
    const subject = !inLibrary ? "this video" : scope.chosen.length ? count(scope.chosen.length, "chosen video") : "all videos";
    form.question.placeholder = turns.some((turn) => turn.answer) && !scope.chosen.length ? "Ask a follow-up, or something new" : `Ask ${subject}`;
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const turn = turnFrom(form, event.submitter === form.search, scope.chosen);
    const fault = faultOf(turn);
    fill(refusal, fault && problem(fault));
    form.question.focus();
    if (fault || !turn.question || !scope.ready) return;
    form.question.value = form.choices.value = "";
    start(thread, turn);
    list.scrollTop = 0;
  };
  form.question.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.more.onclick = () => {
    form.extras.hidden = !form.extras.hidden;
    form.more.ariaExpanded = !form.extras.hidden;
  };
  form.clear.onclick = async () => {
    if (await confirmed("Clear this conversation?", "Its questions and answers are removed from this browser.", "Clear")) clearThread(thread);
  };
  form.search.hidden = inLibrary;
  addEventListener("threads", draw, { signal });
  fill(place, panel);
  return (changes) => {
    Object.assign(scope, changes);
    draw();
  };
}

/** Options count only while they are on show. */
function turnFrom(form, searching, chosen) {
  const turn = { question: form.question.value.trim(), searching, ...(chosen.length && { videos: chosen }) };
  if (searching || form.extras.hidden) return turn;
  const options = form.choices.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return { ...turn, options, memory_only: form.memoryOnly.checked };
}

function faultOf({ question, options }) {
  const [length, limit] = [[...question].length, session.max_question_chars];
  if (length > limit) return `That is ${count(length, "character")}. A question may have ${limit.toLocaleString("en")}.`;
  if (options?.length === 1) return "Give two or more answers to choose from, each on a line of its own. Commas do not separate them.";
  return null;
}

/** The answered turns so far, as the server takes them. */
function historyOf(thread) {
  const answered = turnsOf(thread).filter((turn) => turn.answer);
  return answered.slice(-HISTORY_TURNS).map(({ question, answer }) => ({
    question,
    answer: answer.answer,
    abstained: answer.abstained,
    citations: answer.citations.map(({ video_id, start, end }) => ({ video_id, start, end })),
  }));
}

async function start(thread, request) {
  const id = `${Date.now()}-${Math.random()}`;
  const state = { step: request.searching ? "Searching" : "Looking", stop: new AbortController() };
  running.set(id, state);
  addTurn(thread, { ...request, id });
  const onStep = (step) => {
    state.step = step.summary;
    dispatchEvent(new Event("threads"));
  };
  const outcome = await outcomeOf(thread, request, onStep, state.stop.signal).catch((error) => {
    if (error.status === 404) refresh();
    return { error: error.status === 404 ? "A video that this was asked of is no longer in the library." : error.message };
  });
  running.delete(id);
  updateTurn(thread, id, outcome);
}

async function outcomeOf(thread, { question, searching, options, memory_only, videos }, onStep, signal) {
  const path = thread === LIBRARY ? "/v1" : videoPath(thread);
  if (searching) return { found: await call("POST", `${path}/search`, { query: question, top_k: 6 }, signal) };
  const body = { question, options, memory_only, videos, history: historyOf(thread), utc_offset: -new Date().getTimezoneOffset() };
  const answer = await ask(`${path}/query`, body, onStep, signal);
  return { answer: { ...answer, steps: answer.steps.map(({ summary }) => ({ summary })) } };
}
