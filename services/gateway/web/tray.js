// The rows in the page's corner, which every view shows: uploads, and alerts as they fire.

import { $, fill, h, iconButton, prose } from "./dom.js";
import { sentence } from "./format.js";

/** Adds a row. Closing it aborts its `signal`. */
export function addRow(name) {
  const [closed, body] = [new AbortController(), h("div")];
  const close = () => {
    closed.abort();
    element.remove();
  };
  const title = h("strong", { className: "one-line", dir: "auto", title: name }, name);
  const element = h("li", {}, h("div", {}, title, body), iconButton("close", `Dismiss ${name}`, close));
  $("tray").append(element);
  const show = (...children) => fill(body, ...children);
  /** Like `show`, and scrolls a full tray to this row. */
  const announce = (...children) => {
    show(...children);
    element.scrollIntoView({ block: "nearest" });
  };
  const fail = (message) => announce(h("p", { className: "failed" }, prose(sentence(message.replace(`${name}: `, "")))));
  return { signal: closed.signal, close, show, announce, fail };
}
