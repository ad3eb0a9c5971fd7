// Building the page. Strings only ever become text nodes, so nothing that a video says can become markup.

const SVG = "http://www.w3.org/2000/svg";
const FOCUSABLE = "a[href], button, input, summary";

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

/** Like `fill`, but leaves equal content alone, so that a screen reader does not read it out again. */
export function fillIfChanged(element, ...children) {
  const fresh = h("div", {}, ...children);
  if (fresh.innerHTML !== element.innerHTML) fill(element, ...fresh.childNodes);
}

/** A message, with the commands that it has between backticks set as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

export const muted = (...children) => h("p", { className: "muted" }, ...children);
export const working = (text) => h("p", { className: "muted working" }, text);
export const note = (text) => h("p", { className: "note" }, prose(text));
export const problem = (text) => h("p", { className: "alert" }, prose(text));
export const button = (label, onclick, className = "") => h("button", { type: "button", className, onclick }, label);

/** A button that shows one of the symbols in icons.svg. */
export function iconButton(name, label, onclick) {
  const icon = document.createElementNS(SVG, "svg");
  icon.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `/static/icons.svg#${name}`);
  return h("button", { type: "button", className: `icon ${name}`, title: label, ariaLabel: label, onclick }, icon);
}

export function warn(message) {
  fillIfChanged($("alert"), prose(message));
  $("alert").hidden = !message;
}

const drawnAs = new WeakMap();

/** Shows one child for each item, drawing only those that have changed. The focus stays with its item's `id`. */
export function showList(parent, items, draw) {
  const before = new Map([...parent.children].map((child) => [drawnAs.get(child)?.id, child]));
  const focused = document.activeElement;
  let refocus;
  const children = items.map((item) => {
    const [old, state] = [before.get(item.id), JSON.stringify(item)];
    if (old && drawnAs.get(old).state === state) return old;
    const child = draw(item);
    drawnAs.set(child, { id: item.id, state });
    if (old?.contains(focused)) {
      const controls = child.querySelectorAll(FOCUSABLE);
      refocus = controls[[...old.querySelectorAll(FOCUSABLE)].indexOf(focused)] ?? controls[0];
    }
    return child;
  });
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, index) => parent.children[index] === child || parent.insertBefore(child, parent.children[index] ?? null));
  refocus?.focus({ preventScroll: true });
}

/** Asks before something that cannot be undone, and resolves to whether the user agreed. */
export function confirmed(title, text, action) {
  const dialog = $("confirm");
  fill($("confirm-title"), title);
  fill($("confirm-text"), text);
  fill($("confirm-action"), action);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Resolves at the first of the named events, or when the signal aborts. */
export function nextEvent(target, names, signal) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const done = () => resolve(listening.abort());
    for (const name of names) target.addEventListener(name, done, { signal: listening.signal });
    signal.addEventListener("abort", done, { signal: listening.signal });
    if (signal.aborted) done();
  });
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
