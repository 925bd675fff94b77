// A live picture of one pane. Nothing goes back to it: no keys, and no size.

import { stateOf } from "./agents.js";
import { follow } from "./api.js";
import { address, h, keepingEnd, reconcile } from "./dom.js";
import { steadily } from "./guard.js";

const MARKS = ["bold", "faint", "italic", "underline", "hidden", "struck"];

export function paneView(name) {
  const screen = h("div.screen");
  const label = `${name}'s screen`;
  const frame = h("div.frame", { role: "region", "aria-label": label, tabindex: 0 }, screen);
  const status = h("span");
  const click = () => fit.setAttribute("aria-pressed", screen.classList.toggle("fits"));
  const fit = h("button.small", { type: "button", "aria-pressed": "false", click }, "Fit");
  const turns = h("a.chip", { href: address("turns", name) }, "Turns");
  let stop = null;

  function news({ size, ink, paper, rows, closed }) {
    if (closed) return;
    frame.style.setProperty("--screen-ink", `rgb(${ink})`);
    frame.style.setProperty("--screen-paper", `rgb(${paper})`);
    keepingEnd(frame, () => {
      frame.style.setProperty("--columns", size[0]);
      steadily(() => reconcile(screen, [...rows.entries()], ([, row]) => h("div", row.map(run))));
    });
    frame.classList.remove("stale");
  }

  function close() {
    stop?.();
    stop = null;
  }

  return {
    tab: "agents",
    element: h("div.fills", h("div.bar", h("h2", name), status, turns, fit), frame),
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

function run([text, style]) {
  const span = h(["span", ...MARKS.filter((mark) => style[mark])].join("."), text);
  const colors = [style.ink ?? "var(--screen-ink)", style.paper ?? "var(--screen-paper)"];
  [span.style.color, span.style.backgroundColor] = style.inverse ? colors.reverse() : colors;
  return span;
}
