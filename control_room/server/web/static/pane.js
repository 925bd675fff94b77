// A live picture of one pane. Nothing goes back to it: no keys, and no size.

import { stateOf } from "./agents.js";
import { follow } from "./api.js";
import { address, h, reconcile } from "./dom.js";
import { steadily } from "./guard.js";
import { followEnd } from "./scrolling.js";

const MARKS = ["bold", "faint", "italic", "underline", "hidden", "struck"];
const BORDER_ONLY = /^[\s\u2500-\u259f]*$/;

export function paneView(name) {
  const screen = h("div.screen");
  const label = `${name}'s screen`;
  const frame = h("div.frame", { role: "region", "aria-label": label, tabindex: 0 }, screen);
  const status = h("span");
  const keepingEnd = followEnd(frame);
  const modes = ["Wrap", "Fit"].map((mode) => {
    const click = () => showAs(screen.dataset.mode === mode ? "" : mode);
    return h("button.small", { type: "button", click }, mode);
  });
  const turns = h("a.chip", { href: address("turns", name) }, "Turns");
  const changes = h("a.chip", { href: address("changes", name) }, "Changes");
  let stop = null;

  /** Lay the screen out by "Wrap", by "Fit", or with "" at its own width, and remember that. */
  function showAs(mode) {
    localStorage.setItem("pane-mode", mode);
    keepingEnd(() => (screen.dataset.mode = mode));
    for (const button of modes) button.setAttribute("aria-pressed", button.textContent === mode);
  }
  showAs(localStorage.getItem("pane-mode") ?? "");

  function news({ size, ink, paper, rows, closed }) {
    if (closed) return;
    frame.style.setProperty("--screen-ink", `rgb(${ink})`);
    frame.style.setProperty("--screen-paper", `rgb(${paper})`);
    keepingEnd(() => {
      frame.style.setProperty("--columns", size[0]);
      steadily(() => reconcile(screen, [...rows.entries()], ([, runs]) => row(runs)));
    });
    frame.classList.remove("stale");
  }

  function close() {
    stop?.();
    stop = null;
  }

  return {
    tab: "agents",
    element: h("div.fills", h("div.bar.wraps", h("h2", name), status, turns, changes, modes), frame),
    update(state) {
      const agent = state.agents.find((other) => other.name === name);
      status.replaceChildren(agent ? stateOf(agent) : h("span.muted", "not in the room"));
      const lost = () => frame.classList.add("stale");
      if (agent) stop ??= follow("pane", { agent: name }, { news, lost });
      else close();
    },
    close,
  };
}

/** A row that is only a border is marked, so that wrapping cuts it and does not repeat it. */
function row(runs) {
  const border = runs.every(([text]) => BORDER_ONLY.test(text));
  return h(border ? "div.border" : "div", runs.map(run));
}

function run([text, style]) {
  const span = h(["span", ...MARKS.filter((mark) => style[mark])].join("."), text);
  const colors = [style.ink ?? "var(--screen-ink)", style.paper ?? "var(--screen-paper)"];
  [span.style.color, span.style.backgroundColor] = style.inverse ? colors.reverse() : colors;
  return span;
}
