// Building elements. A string only ever becomes a text node, so nothing an agent wrote is markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.muted", {id: "x"}, "text")`. The attributes are optional; a function is a listener. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** A screen reader repeats a live region that is written to, even with the same words. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const keys = new WeakMap();

/** Show a list, leaving unchanged items alone, so that they keep their focus and selection. */
export function reconcile(parent, items, make, keyOf = JSON.stringify) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(keys.get(child))) kept.set(keys.get(child), child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const [key, item] of wanted) {
    const element = kept.get(key) ?? make(item);
    keys.set(element, key);
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

/** The card's spans, each a text with the names of its styles. */
export const spans = (line) =>
  line.map(([text, style]) => (style.trim() ? h("span", { class: style }, text) : text));

export const plain = (line) => line.map(([text]) => text).join("");

/** Text in which the room has spelled characters out, with those marked. */
export const marked = (text) =>
  text.split(/(⟨U\+[0-9A-F]+⟩)/).map((part, n) => (n % 2 ? h("span.alarm", part) : part));

export function time(seconds) {
  const moment = new Date(seconds * 1000);
  const today = moment.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  const text = moment.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
  return h("time.muted", { datetime: moment.toISOString() }, text);
}

export const address = (view, name) => `#${view}/${encodeURIComponent(name)}`;

let fading;

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (byId("toast").textContent = ""), 6000);
}
