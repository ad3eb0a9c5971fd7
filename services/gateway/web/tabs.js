// The tabs beside the player. Chapters lie under the player on a wide screen, and are a tab on a narrow one.

import { $ } from "./dom.js";

const narrow = matchMedia("(max-width: 52rem)");
const tabs = [...$("tabs").children];
const panelOf = (tab) => $(tab.getAttribute("aria-controls"));

/** Shows one tab's panel, and raises "shown" on it. */
export function selectTab(name) {
  const chosen = $(`${name}-tab`);
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen && panelOf(tab).parentElement === $("side");
  }
  panelOf(chosen).dispatchEvent(new Event("shown"));
}

const nameOf = (tab) => tab.id.replace("-tab", "");

function placeChapters() {
  $(narrow.matches ? "side" : "under-player").append($("chapters"));
  $("chapters-tab").hidden = !narrow.matches;
  $("chapters").role = narrow.matches ? "tabpanel" : "region";
  selectTab(nameOf(tabs.find((tab) => tab.ariaSelected === "true" && !tab.hidden) ?? tabs[0]));
}

for (const tab of tabs) {
  tab.onclick = () => selectTab(nameOf(tab));
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const shown = tabs.filter((each) => !each.hidden);
    const next = shown.at((shown.indexOf(tab) + step) % shown.length);
    next.focus();
    next.click();
  };
}
narrow.onchange = placeChapters;
placeChapters();
