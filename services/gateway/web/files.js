// What the user picked or dropped: the files inside folders, and which subtitles go with which video.

import { stem } from "./format.js";

const SUBTITLES = /\.(srt|vtt|ass|ssa|ttml|dfxp|sbv|smi|sub|transcript\.txt)$/i;
/** What may follow a video's name in that of its subtitles, as in `talk.en.sdh.srt`. */
const TAGS = /^(\.([a-z]{2,3}([-_]\w+)?|forced|default|auto|orig|transcript|captions))*$/;
/** Zoom adds a view and a size to each video's name, but not to the transcript's. */
const ZOOM_VIEW = /(gmt\d{8}-\d{6}_[^/]*?)(_(gallery|avo|gvo|as))?_\d+x\d+$/;
/** Recordings for which a browser may know no media type. */
const RECORDINGS = /\.(mkv|mka|ts|mts|m2ts|mxf|flv|wmv|wma|avi|mpe?g|vob|3gp|ogv|opus|m4[abv])$/i;

/** The path of each file that came out of a dropped folder. */
const paths = new WeakMap();
const pathOf = (file) => (paths.get(file) ?? file.name).normalize().toLowerCase();

/** A text file that was picked by itself is taken for a transcript. In a folder it could be anything. */
const isSubtitles = (file) => SUBTITLES.test(file.name) || /\.txt$/i.test(file.name);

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
  // A `.sub` with an `.idx` holds pictures of words.
  const isBitmaps = ({ name }) => /\.sub$/i.test(name) && entries.some((other) => other.name === `${stem(name)}.idx`);
  return (await Promise.all(entries.filter((each) => !isBitmaps(each)).map(filesUnder))).flat();
}

/** Returns each video with its subtitles, and the subtitles that go with none. Names match as they do for `videoevolve add`. */
export function paired(files) {
  const [subtitles, videos] = [files.filter(isSubtitles), files.filter((file) => !isSubtitles(file))];
  const stems = new Set(videos.map((video) => stem(pathOf(video))));
  const labels = new Map(subtitles.map((file) => [file, stem(pathOf(file))]));
  const rank = (file) => labels.get(file).length + (/\.forced\b/.test(labels.get(file)) ? 1000 : 0);
  subtitles.sort((a, b) => rank(a) - rank(b));
  const namedAfter = (name) =>
    subtitles.find((file) => {
      const label = labels.get(file);
      return label === name || (label.startsWith(name) && TAGS.test(label.slice(name.length)) && !stems.has(label));
    });
  const own = (video) =>
    namedAfter(pathOf(video)) ??
    namedAfter(stem(pathOf(video))) ??
    namedAfter(stem(pathOf(video)).replace(ZOOM_VIEW, "$1")) ??
    (files.length === 2 && !paths.has(video) ? subtitles[0] : undefined);
  const pairs = videos.map((video) => [video, own(video)]);
  const taken = new Set(pairs.map(([, file]) => file));
  return { pairs, unused: subtitles.filter((file) => !taken.has(file)) };
}
