// Times, sizes and messages as people read them.

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const short = `${two((whole / 60) % 60)}:${two(whole % 60)}`;
  return whole >= 3600 ? `${Math.floor(whole / 3600)}:${short}` : short;
}

/** The seconds that "75", "1:15" or "0:01:15.5" stands for. Anything else gives NaN. */
export function parseClock(text) {
  if (!/^(\d+:){0,2}\d+(\.\d+)?$/.test(text.trim())) return NaN;
  return text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}

export const percent = (share) => `${Math.floor(100 * share)}%`;
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const stem = (name) => name.replace(/\.[^.]*$/, "");

export function period(seconds) {
  const [noun, length] = [["day", 86_400], ["hour", 3600]].find(([, unit]) => seconds % unit === 0) ?? ["minute", 60];
  return count(Math.round(seconds / length), noun);
}

export function size(bytes) {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** A server's message with a capital and a full stop. One that opens with a file's name keeps its case. */
export function sentence(text) {
  return text.replace(/^(?![^:]*\.\w+:)[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
}

/** Text without case or accents, for filters. */
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
