// Which view shows: `#` the library, `#search/QUERY` or `#picture` its moments, `#video/ID[/SECONDS]` one video.

import { session } from "./api.js";
import { videos } from "./catalog.js";
import { $, warn } from "./dom.js";
import { followEvents } from "./events.js";
import { droppedFiles } from "./files.js";
import { showLibrary } from "./library.js";
import { keepUp } from "./polling.js";
import { forgetResults, showResults } from "./results.js";
import { handleSignIn, openSession, takeToken } from "./signin.js";
import { addFiles } from "./uploads.js";
import { OpenVideo } from "./video.js";

const STILL_PICTURE = /^image\/(?!gif)/;

let view = new AbortController();
let watching = null;
let picture = null;
/** Whether the link that is being followed plays its moment. */
let playNext = false;
/** Where the user was in the library or in the results when they followed a link out of them, by address. */
const places = new Map();

function open(name) {
  view.abort();
  view = new AbortController();
  watching = null;
  warn("");
  document.title = "VideoEvolve";
  document.body.dataset.view = name;
  for (const section of document.querySelector("main").children) section.hidden = section.id !== name;
  $("library-search").reset();
  return view.signal;
}

/** An address that was typed by hand may have a percent sign that escapes nothing. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function route() {
  const [name, subject = "", time] = location.hash.slice(1).split("/");
  const start = { time: time === undefined ? null : Math.max(0, Number(time) || 0), play: playNext };
  playNext = false;
  if (name === "video" && watching?.id === subject) return watching.seek(start.time, start.play);
  const query = name === "search" ? decoded(location.hash.slice("#search/".length)) : name === "picture" && picture;
  if (name === "video" && subject) {
    const signal = open("video");
    watching = new OpenVideo(decoded(subject), start, signal, () => void open("gone"));
  } else if (query) {
    showResults(open("results"), query);
    if (name === "search") $("library-search").query.value = query;
  } else showLibrary(open("library"));
  const { link, scroll } = places.get(location.hash) ?? {};
  places.delete(location.hash);
  (link?.isConnected ? link : document.querySelector("main")).focus({ preventScroll: true });
  scrollTo(0, scroll ?? 0);
}

function start() {
  const signal = open("");
  keepUp(signal, () => openSession(signal).then(route));
}

function search(address) {
  forgetResults();
  places.delete(address);
  if (location.hash === address) route();
  else location.hash = address;
}

function searchByPicture(file) {
  picture = file;
  search("#picture");
}

/** One picture is searched for. Anything else is added. */
function receive(files) {
  if (!session.media_prefix) return;
  if (files.length === 1 && STILL_PICTURE.test(files[0].type)) searchByPicture(files[0]);
  else addFiles(files, videos.get(watching?.id));
}

function onPicked(input, handle) {
  input.onchange = () => {
    if (input.files.length) handle([...input.files]);
    input.value = "";
  };
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => (takeToken() ? start() : ["", "sign-in"].includes(document.body.dataset.view) || route()));

// A link into the video on show seeks at once, each time, and adds nothing to the history.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#video/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  playNext = link.classList.contains("plays");
  if (link.hash.split("/")[1] === watching?.id) {
    event.preventDefault();
    history.replaceState(null, "", link.hash);
    route();
  } else if (!watching) places.set(location.hash, { link, scroll: scrollY });
});

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") droppedFiles(event.dataTransfer).then(receive, (error) => warn(error.message));
  });
}
// A picture that is dragged within the page would count as a dropped file.
addEventListener("dragstart", (event) => event.target.tagName === "IMG" && event.preventDefault());
addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData.files.length && !clipboardData.getData("text/plain")) receive([...clipboardData.files]);
});
for (const button of document.querySelectorAll(".choose")) button.onclick = () => $("files").click();
$("by-picture").onclick = () => $("picture").click();
onPicked($("files"), addFiles);
onPicked($("picture"), ([file]) => searchByPicture(file));
$("library-search").onsubmit = (event) => {
  event.preventDefault();
  const query = event.target.query.value.trim();
  if (query) search(`#search/${encodeURIComponent(query.toWellFormed())}`);
};

handleSignIn(start, () => open("sign-in"));
takeToken();
start();
followEvents();
