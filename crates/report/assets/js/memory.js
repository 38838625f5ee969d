// What the reader has opened and chosen. It lies in the history's entry, so that Back and a reload find it again.

let keysInUse = new Map();

const recall = (key) => history.state?.[key];
const remember = (key, value) => history.replaceState({ ...history.state, [key]: value }, '');

/** A key that the same part of a view gets each time that the view is drawn. */
function keyFor(text) {
  keysInUse.set(text, (keysInUse.get(text) ?? 0) + 1);
  return `${keysInUse.get(text)} ${text}`;
}

/** Reads a setting that outlasts the tab, or with a `value` writes it. A sandboxed page has no storage. */
function setting(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`lakegate.${name}`, value);
    return localStorage.getItem(`lakegate.${name}`);
  } catch {
    return null;
  }
}
