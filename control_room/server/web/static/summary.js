// Shows the summary: what needs you, then each agent's work, the tasks and the cost.

import { address, h, reconcile, setText } from "./dom.js";
import { keptFresh } from "./history.js";

const PERIODS = [["", "Since you left"], ["1h", "Last hour"], ["today", "Today"]];
const BETWEEN_LOADS = 10_000; // Times and git's figures change without any news from the room.

const facts = (list) => h("div.muted", list.filter(Boolean).join(" · "));

function item({ heading, text }) {
  return h("li", h("a.tile", { href: "#approvals" }, h("b.warning", heading), h("div", text)));
}

function agent(report) {
  const standing = h(report.needsYou ? "span.warning" : "span.muted", report.standing);
  const content = [
    h("div.heading", h("b", report.name), standing),
    report.task && h("div.accent", report.task),
    report.words && h("p.text", `“${report.words}”`),
    facts(report.facts),
  ];
  if (report.linked) return h("li.tile", content);
  return h("li", h("a.tile", { href: address("turns", report.name) }, content));
}

const task = (found) => h("li.tile", h("b", found.label), facts(found.facts));

export function summaryView(period) {
  function chip([value, label]) {
    const current = value === period && "page";
    return h("a.chip", { href: address("summary", value), "aria-current": current }, label);
  }
  const [title, inbox, board] = [h("h2", "Summary"), h("h2"), h("h2")];
  const [items, agents, tasks] = [h("ul.stack"), h("ul.stack"), h("ul.stack")];
  const [shared, spending] = [h("p.muted.end"), h("p.muted.end")];
  const refresh = keptFresh("summary", { period }, (summary) => {
    setText(title, `Summary ${summary.period}`);
    setText(inbox, summary.inbox);
    setText(board, summary.board);
    setText(shared, summary.shared);
    setText(spending, summary.spending);
    board.hidden = !summary.tasks.length;
    shared.hidden = !summary.shared;
    reconcile(items, summary.items, item);
    reconcile(agents, summary.agents, agent);
    reconcile(tasks, summary.tasks, task);
  });
  let changes = 0;
  const update = () => refresh({ changes: (changes += 1) });
  const timer = setInterval(update, BETWEEN_LOADS);
  const periods = h("div.chips.wraps", PERIODS.map(chip));
  const content = [title, periods, inbox, items, h("h2", "Agents"), agents, shared, board, tasks];
  return {
    tab: "summary",
    element: h("div.scrolls", { tabindex: 0 }, content, spending),
    update,
    close: () => clearInterval(timer),
  };
}
