// Finding typed words in a transcript. Case and accents do not count, nor punctuation or a line's end between two words.

import { h } from "./dom.js";
import { folded } from "./format.js";

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Text without accents, in which every character keeps its place. */
const plain = (text) => text.normalize().replace(/[^\0-\x7f]/gu, (letter) => (folded(letter).length === letter.length ? folded(letter) : letter));

/** Maps the index of each cue that has the words, or is said by that speaker, to the ranges of its text that match. */
export function findInCues(cues, typed) {
  const found = new Map();
  if (!typed) return found;
  const pattern = new RegExp(plain(typed).split(/\s+/).map(escaped).join("[\\s\\p{P}]+"), "giu");
  const lines = cues.map(({ text }) => plain(text));
  const matches = lines.join("\n").matchAll(pattern);
  let [start, match] = [0, matches.next().value];
  lines.forEach((line, index) => {
    const ranges = [];
    for (; match && match.index < start + line.length; match = matches.next().value) {
      const end = match.index + match[0].length - start;
      ranges.push([Math.max(0, match.index - start), end]);
      if (end > line.length) break; // it goes on in the next line
    }
    if (ranges.length || plain(cues[index].speaker).search(pattern) >= 0) found.set(index, ranges);
    start += line.length + 1;
  });
  return found;
}

/** A cue's text, with the ranges that were found in it marked. */
export function marked(text, ranges = []) {
  const [normal, cuts] = [text.normalize(), [0, ...ranges.flat(), Infinity]];
  const parts = cuts.slice(1).map((end, place) => normal.slice(cuts[place], end));
  return parts.map((part, place) => (place % 2 ? h("mark", {}, part) : part));
}
