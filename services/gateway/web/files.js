// What the user picked or dropped: the files inside folders, and which subtitles go with which video.

import { stem } from "./format.js";

const SUBTITLES = /\.(srt|vtt|ass|ssa|ttml|dfxp|sbv|smi)$/i;
/** Recordings for which a browser may know no media type. */
const RECORDINGS = /\.(mkv|mka|ts|mts|m2ts|mxf|flv|wmv|wma|avi|mpe?g|vob|3gp|ogv|opus|m4[abv])$/i;

/** The path of each file that came out of a dropped folder. */
const paths = new WeakMap();
const pathOf = (file) => paths.get(file) ?? file.name;

/** The files of a drop. From a folder, only recordings and subtitles are taken. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry) : item.getAsFile();
  });
  return (await Promise.all(found)).flat();
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    paths.set(file, entry.fullPath);
    return /^(video|audio)\//.test(file.type) || RECORDINGS.test(file.name) || SUBTITLES.test(file.name) ? [file] : [];
  }
  const [reader, entries] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    entries.push(...batch.filter((each) => !each.name.startsWith(".")));
  }
  entries.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/** Returns each video with its subtitles, and the subtitles that go with none. */
export function paired(files) {
  const subtitles = files.filter((file) => SUBTITLES.test(file.name));
  const videos = files.filter((file) => !SUBTITLES.test(file.name));
  const nameOf = (file) => stem(pathOf(file));
  const spare = subtitles.filter((file) => !videos.some((video) => nameOf(video) === nameOf(file)));
  const own = (video) =>
    subtitles.find((file) => nameOf(file) === nameOf(video)) ??
    spare.find((file) => nameOf(file).replace(/\.[a-z]{2,3}([-_]\w+)?$/i, "") === nameOf(video)) ?? // as in talk.en.srt
    (files.length === 2 && !paths.has(video) ? spare[0] : undefined);
  const pairs = videos.map((video) => [video, own(video)]);
  return { pairs, unused: subtitles.filter((file) => !pairs.some(([, taken]) => taken === file)) };
}
