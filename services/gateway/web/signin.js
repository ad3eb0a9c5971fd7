// Signing in and out. `#token=TOKEN` is the link that `videoevolve serve` prints, which signs the browser in.

import { call, session, withTimeout } from "./api.js";
import { $, confirmed, warn } from "./dom.js";
import { clearAllThreads } from "./threads.js";

/** Keeps the token of a sign-in link, and takes it out of the address bar and the history. */
export function takeToken() {
  const token = location.hash.match(/^#token=([\w-]+)$/)?.[1];
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export async function openSession(signal) {
  Object.assign(session, await call("POST", "/v1/session", null, withTimeout(signal)));
  $("sign-out").hidden = !localStorage.getItem("token");
}

/** `start` opens the page once there is a token, and `showForm` shows the form that asks for one. */
export function handleSignIn(start, showForm) {
  const form = $("sign-in");
  form.onsubmit = (event) => {
    event.preventDefault();
    localStorage.setItem("token", form.token.value.trim().replace(/[^ -~]/g, "?"));
    form.reset();
    start();
  };
  addEventListener("unauthorized", () => {
    if (form.hidden) showForm();
    if (localStorage.getItem("token")) warn("That token was refused. Check it and try again.");
    localStorage.removeItem("token");
    form.token.focus();
  });
  // Another tab has signed in or out.
  addEventListener("storage", ({ key, newValue }) => {
    if (key === "token") newValue ? start() : location.reload();
  });
  $("sign-out").onclick = async () => {
    if (!(await confirmed("Sign out?", "This browser forgets the token and its conversations.", "Sign out"))) return;
    try {
      await call("DELETE", "/v1/session", null, withTimeout());
    } catch (error) {
      return warn(error.message);
    }
    clearAllThreads();
    localStorage.removeItem("token");
    location.replace(location.pathname);
  };
}
