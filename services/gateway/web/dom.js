// Building the page. Strings only ever become text nodes, so nothing that a video says can become markup.

export const $ = (id) => document.getElementById(id);

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const muted = (text) => h("p", { className: "muted" }, text);
export const problem = (text) => h("p", { className: "alert" }, text);

export function warn(message) {
  $("alert").textContent = message;
  $("alert").hidden = !message;
}

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const short = `${two((whole / 60) % 60)}:${two(whole % 60)}`;
  return whole >= 3600 ? `${Math.floor(whole / 3600)}:${short}` : short;
}

export const range = ({ start, end }) => (clock(start) === clock(end) ? clock(start) : `${clock(start)}–${clock(end)}`);
export const percent = (share) => `${Math.floor(100 * share)}%`;
// A message that opens with a file's name keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* [^:]*$)/, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");

/** Calls `work` now and after each pause that it returns, until the signal aborts. Errors show and are retried. */
export async function keepUp(signal, work) {
  let failed = false;
  while (!signal.aborted) {
    let pause = 3000;
    try {
      pause = await work();
      if (failed) warn("");
      failed = false;
    } catch (error) {
      if (!signal.aborted) warn(error.message);
      failed = true;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
