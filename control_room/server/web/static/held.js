// The cards for what else waits: a held message, and work that a stopped room left.

import { act } from "./api.js";
import { h, marked, time } from "./dom.js";
import { guarded } from "./guard.js";
import { editor, labelled, sheet } from "./sheet.js";

export function heldCard(post) {
  const steer = (how, text = "") => ({ do: "steer", id: post.id, how, text });
  const form = (how, title, label, field, verb) =>
    sheet({
      about: post.id,
      title,
      content: labelled(label, field),
      verb,
      action: () => steer(how, field.value),
    });
  const edit = () => form("edit", "Edit the message", "Text", editor(post.text), "Save");
  const redirect = () =>
    form("redirect", "Send it elsewhere", "Agent or #channel", h("input"), "Redirect");
  return h(
    "article.card.message",
    { "aria-label": `Held message from ${post.from}` },
    h("div.heading", h("h3", h("b.accent", post.from), ` to ${post.to}`), time(post.created)),
    h("p.text", marked(post.text)),
    h("p.muted", `Held: ${post.reason}`),
    h(
      "div.buttons",
      guarded("Edit", "lesser", edit),
      guarded("Redirect", "lesser", redirect),
      guarded("Drop", "stop", () => act(steer("drop"))),
      guarded("Pass", "go", () => act(steer("pass"))),
    ),
  );
}

export function unfinishedCard(items) {
  const settle = (keep) => () => act({ do: "unfinished", keep });
  return h(
    "article.card.message",
    h("h3", "Unfinished when the room stopped"),
    items.map((item) => h("p.text", item)),
    h(
      "div.buttons",
      guarded("Discard", "stop", settle(false)),
      guarded("Continue", "go", settle(true)),
    ),
  );
}
