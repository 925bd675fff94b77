// The card for an item of the inbox that is neither a request nor held mail.

import { act } from "./api.js";
import { address, h, time, toast } from "./dom.js";
import { guarded } from "./guard.js";
import { offerMerge } from "./merge.js";
import { labelled, sheet } from "./sheet.js";

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

export function itemCard(item) {
  const press = (how, text = "") => ({ do: "item", id: item.id, how, text });
  function reply() {
    const field = h("textarea", { rows: 4 });
    sheet({
      about: item.id,
      title: `Reply to ${item.replyTo}`,
      content: h("div.stack", h("p.text.gist", item.text), labelled("Your reply", field)),
      verb: "Send",
      action: () => press("reply", field.value),
    });
  }
  const carryOut = async (label) => toast((await act(press("act", label))).report);
  const offer = (label) =>
    label === "merge"
      ? guarded("Merge…", "lesser", () => offerMerge(item.changes))
      : guarded(capitalised(label), "lesser", () => carryOut(label));
  const buttons = () => [
    ...item.actions.map(offer),
    guarded("Dismiss", "lesser", () => act(press("dismiss"))),
    item.replyTo && guarded("Reply", "go", reply),
  ];
  return h(
    "article.card.message",
    { "aria-label": item.heading },
    h("div.heading", h("h3", `${item.symbol} ${item.heading}`), time(item.created)),
    h("p.text", item.text),
    item.pane && h("a", { href: address("pane", item.pane) }, "See its pane"),
    item.changes && h("a", { href: address("changes", item.changes) }, "See its changes"),
    item.stale ? h("p.warning", `⚠ ${item.stale}`) : h("div.buttons", buttons()),
  );
}
