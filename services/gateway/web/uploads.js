// Adding files, one at a time. Each has a row that reports its outcome and stays until it is dismissed.

import { call, formOf, session, upload, videoPath } from "./api.js";
import { button, fill, h, prose } from "./dom.js";
import { paired } from "./files.js";
import { size } from "./format.js";
import { linkTo } from "./parts.js";
import { refresh } from "./polling.js";
import { addRow } from "./tray.js";

const SUCCESS_MILLISECONDS = 8000;

let queue = Promise.resolve();
let unfinished = 0;

addEventListener("beforeunload", (event) => {
  if (unfinished) event.preventDefault();
});

/** A lone subtitle file is offered to the video `onShow`, if there is one. */
export function addFiles(files, onShow) {
  if (!files.length) addRow("Nothing was added").fail("There is no video or recording in that folder.");
  const { pairs, unused } = paired(files);
  if (files.length === 1 && unused.length === 1 && onShow && !onShow.live) return offerSubtitles(addRow(onShow.name), null, onShow, unused[0]);
  for (const file of unused) addRow(file.name).fail("Left out. A video takes one subtitle file: add the two together, or drop it on the open video.");
  for (const [file, subtitles] of pairs) {
    const row = addRow(file.name);
    if (file.size > session.max_upload_megabytes * 2 ** 20) {
      row.fail(`It has ${size(file.size)}, and this server takes ${session.max_upload_megabytes} MB (\`server.max_upload_megabytes\`).`);
      continue;
    }
    row.show("Waiting");
    unfinished += 1;
    queue = queue.then(async () => {
      const alone = pairs.length === 1 && unused.length === 0;
      if (!row.signal.aborted) await send(row, file, subtitles, alone).catch((error) => row.fail(error.message));
      unfinished -= 1;
    });
  }
}

async function send(row, file, subtitles, alone) {
  const [label, bar] = [h("span", {}, `Sending ${size(file.size)}`), h("progress", { value: 0, ariaLabel: "Upload" })];
  row.show(h("div", { className: "progress" }, label, bar));
  const onProgress = (share) => {
    bar.value = share;
    if (share === 1) fill(label, "Checking the file");
  };
  const { video, already } = await upload(file, subtitles, onProgress, row.signal);
  refresh();
  const link = (text) => h("a", { href: linkTo(video.id), dir: "auto" }, text);
  if (already) {
    const known = h("p", {}, "Already in the library as ", link(video.name), video.status === "ready" ? "." : ". Its build goes on.");
    if (subtitles && video.subtitles_problem) offerSubtitles(row, known, video, subtitles);
    else row.show(known, subtitles && `It gets the subtitles ${subtitles.name}.`);
    return;
  }
  row.show(link("Added"), subtitles ? `, with the subtitles ${subtitles.name}.` : ".");
  setTimeout(row.close, SUCCESS_MILLISECONDS);
  if (alone && unfinished === 1 && !location.hash) location.hash = linkTo(video.id);
}

/** A video that is there already keeps its words until the user agrees, and can get them back. */
function offerSubtitles(row, known, video, subtitles) {
  const path = `${videoPath(video.id)}/transcript`;
  const attempt = (work) => async ({ target }) => {
    target.disabled = true;
    await work().then(refresh, (error) => target.parentElement.before(h("p", { className: "failed" }, prose(error.message))));
    target.disabled = false;
  };
  const choices = (...buttons) => h("div", { className: "row" }, buttons);
  const replace = attempt(async () => {
    const { cues } = await call("GET", path);
    await call("PUT", path, formOf({ file: subtitles }));
    const undo = attempt(async () => {
      await call("PUT", path, { cues });
      row.show(known, "It has its earlier transcript again.");
    });
    row.show(known, `Its transcript is now ${subtitles.name}.`, cues.length > 0 && choices(button("Undo", undo, "small")));
  });
  const question = `Replace its transcript with ${subtitles.name}?`;
  row.announce(known, question, choices(button("Replace", replace, "small"), button("Keep its transcript", row.close, "small")));
}
