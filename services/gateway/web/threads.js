// Conversations, kept in the browser's storage: the server holds none. A thread is named by a video's id, or is the `LIBRARY`.
// A turn has an `id`, a `question` and, once it has ended, an `answer`, the `found` of a search, or an `error`.

const PREFIX = "thread:";
const MAX_TURNS = 50;

/** No address can name a video by this. */
export const LIBRARY = "";

/** Threads that did not fit in the storage last until the page is closed. */
const unsaved = new Map();

const threadNames = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
const announce = () => dispatchEvent(new Event("threads"));

/** Oldest first. */
export const turnsOf = (thread) => unsaved.get(thread) ?? JSON.parse(localStorage.getItem(PREFIX + thread)) ?? [];
export const isUnsaved = (thread) => unsaved.has(thread);

function save(thread, turns) {
  try {
    if (turns.length) localStorage.setItem(PREFIX + thread, JSON.stringify(turns.slice(-MAX_TURNS)));
    else localStorage.removeItem(PREFIX + thread);
    unsaved.delete(thread);
  } catch {
    unsaved.set(thread, turns);
  }
  announce();
}

export const addTurn = (thread, turn) => save(thread, [...turnsOf(thread), turn]);
export const removeTurn = (thread, id) => save(thread, turnsOf(thread).filter((turn) => turn.id !== id));
export const clearThread = (thread) => save(thread, []);
export const clearAllThreads = () => [...threadNames(), ...unsaved.keys()].forEach(clearThread);

export function updateTurn(thread, id, fields) {
  save(thread, turnsOf(thread).map((turn) => (turn.id === id ? { ...turn, ...fields } : turn)));
}

/** Removes a deleted video's thread, and the library's answers that quote it. */
export function forgetVideo(id) {
  clearThread(id);
  save(LIBRARY, turnsOf(LIBRARY).filter((turn) => !turn.answer?.citations.some((citation) => citation.video_id === id)));
}

// Another tab has written.
addEventListener("storage", announce);
