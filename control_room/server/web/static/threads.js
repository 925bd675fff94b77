// The conversations, and each agent's record of turns.

import { readers } from "./agents.js";
import { address, h, reconcile, time } from "./dom.js";
import { keptFresh } from "./history.js";

const ENDINGS = { ok: ["b.success", "✓ done"], working: ["b.success", "● working"] };

export function threadsView() {
  const list = h("ul.stack");
  const empty = h("p.empty", { hidden: true }, "No message has named a thread yet.");
  const agents = h("div.chips.wraps");
  const chip = (name) => h("a.chip", { href: address("turns", name) }, name);
  const refresh = keptFresh("threads", {}, (threads) => {
    reconcile(list, threads, conversation);
    empty.hidden = threads.length > 0;
  });
  return {
    tab: "threads",
    element: h("div.scrolls", h("h2", "Threads"), list, empty, h("h2", "Turns, by agent"), agents),
    update(state) {
      reconcile(agents, readers(state), chip);
      refresh(state);
    },
  };
}

function conversation({ thread, people, posts, updated }) {
  const size = `${posts} message${posts === 1 ? "" : "s"} · ${people.join(", ")}`;
  const content = [h("div.heading", h("b", thread), time(updated)), h("div.muted", size)];
  return h("li", h("a.tile", { href: address("thread", thread) }, content));
}

export function turnsView(agent) {
  const list = h("div.stack");
  const empty = h("p.empty", { hidden: true }, "No turns yet.");
  return {
    tab: "threads",
    element: h("div.scrolls", { tabindex: 0 }, h("h2", `${agent}'s turns`), list, empty),
    update: keptFresh("turns", { agent }, (turns) => {
      reconcile(list, turns.reverse(), turn);
      empty.hidden = turns.length > 0;
    }),
  };
}

function turn({ status, started, input, output, usage }) {
  return h(
    "article.post",
    h("div.heading", h(...(ENDINGS[status] ?? ["b.error", `✗ ${status}`])), time(started)),
    h("p.text.muted", input),
    output && h("p.text", output),
    usage && h("small", usage),
  );
}
