// The team: a strip of names in the header, and the list with each one's state.

import { signOut } from "./api.js";
import { address, byId, h, reconcile, toast } from "./dom.js";

const LOOKS = {
  starting: ["◌", "starting", "info"],
  idle: ["○", "idle", "muted"],
  asking: ["?", "asks you", "warning"],
  finished: ["✓", "finished", "muted"],
  waiting: ["◷", "waiting", "info"],
  working: ["●", "working", "success"],
  running: ["●", "running", "muted"],
  blocked: ["▲", "needs you", "warning"],
  unknown: ["◇", "unknown", "muted"],
  exited: ["✗", "exited", "error"],
};

/** The names of those who take messages, which a plain pane does not. */
export const readers = (state) => state.agents.filter(({ cli }) => cli).map(({ name }) => name);

export function stateOf(agent) {
  const [symbol, word, style] = LOOKS[agent.state];
  return h(`span.state.${style}`, h("span", { "aria-hidden": true }, `${symbol} `), word);
}

/** Each agent's link lasts while its content changes, so that it keeps the focus. */
function showLinks(list, state, look, content) {
  const agents = [...state.agents, ...state.linked];
  // A linked room's panes are not on this page, so its agents lead to their changes.
  const viewOf = ({ linked, hasBranch }) => (linked ? hasBranch && "changes" : "pane");
  function link(agent) {
    const view = viewOf(agent);
    return h("li", view ? h(`a.${look}`, { href: address(view, agent.name) }) : h(`div.${look}`));
  }
  reconcile(list, agents, link, (agent) => `${agent.name} ${viewOf(agent)}`);
  agents.forEach((agent, n) => reconcile(list.children[n].firstChild, [agent], content));
}

export function showStrip(state) {
  const content = (agent) => h("span", h("b", agent.name), " ", stateOf(agent));
  showLinks(byId("strip"), state, "chip", content);
}

const kindOf = (agent) => (agent.linked ? "in a linked room" : agent.cli || "program");

export function agentsView() {
  const list = h("ul.stack");
  const warnings = h("div.stack");
  const content = (agent) =>
    h(
      "div",
      h("div.heading", h("b", agent.name), stateOf(agent)),
      h("div.muted", [kindOf(agent), agent.detail].filter(Boolean).join(" · ")),
    );
  const click = () => signOut().catch((error) => toast(error.message));
  const leave = h("p.end", h("button.small", { type: "button", click }, "Sign out"));
  return {
    tab: "agents",
    element: h("div.scrolls", h("h2", "Agents"), warnings, list, leave),
    update(state) {
      reconcile(warnings, state.warnings, (text) => h("p.notice", text));
      showLinks(list, state, "tile", content);
    },
  };
}
