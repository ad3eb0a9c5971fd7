// Which view shows: `#` the library, `#search/QUERY` its moments, `#video/ID[/SECONDS]` one video.
// `#token=TOKEN` is the link that `videoevolve serve` prints, which signs the browser in.

import { call } from "./api.js";
import { $, warn } from "./dom.js";
import { addFiles, showLibrary } from "./library.js";
import { showResults } from "./results.js";
import { showVideo } from "./video.js";

let view = new AbortController();
let watching = null;

function open(name) {
  view.abort();
  view = new AbortController();
  watching = null;
  warn("");
  document.title = "VideoEvolve";
  for (const section of document.querySelector("main").children) section.hidden = section.id !== name;
  if (name !== "results") $("library-search").reset();
  $("library-search").hidden = name === "sign-in";
  return view.signal;
}

function route() {
  const [name, subject, time] = location.hash.slice(1).split("/");
  if (name === "video" && watching?.id === subject) watching.seek(Number(time) || 0);
  else if (name === "video") watching = { seek: showVideo(open("video"), subject, Number(time)), id: subject };
  else if (name === "search") showResults(open("results"), decodeURIComponent(subject));
  else showLibrary(open("library"));
}

/** Keeps the token of a sign-in link, and takes it out of the address bar and the history. */
function takeToken() {
  const token = location.hash.match(/^#token=([\w-]+)$/)?.[1];
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

async function start() {
  try {
    await call("POST", "/v1/session");
    route();
  } catch (error) {
    if (error.status !== 401) warn(error.message);
  }
}

addEventListener("hashchange", () => (takeToken() ? start() : route()));
addEventListener("unauthorized", () => {
  open("sign-in");
  if (localStorage.getItem("token")) warn("That token was refused. Check it and try again.");
  localStorage.removeItem("token");
  $("sign-in").token.select();
});

// A link into the video on show seeks at once, each time, and adds nothing to the history.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#video/']");
  if (!link || event.ctrlKey || event.metaKey || link.hash.split("/")[1] !== watching?.id) return;
  event.preventDefault();
  history.replaceState(null, "", link.hash);
  route();
});

function add(files) {
  if (location.hash) location.hash = "";
  addFiles([...files]);
}

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") add(event.dataTransfer.files);
  });
}
$("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
$("library-search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = `search/${encodeURIComponent(event.target.query.value)}`;
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  localStorage.setItem("token", event.target.token.value.trim().replace(/[^ -~]/g, "?"));
  start();
};

takeToken();
start();
