// The cards for what else waits: a held message, and work that a stopped room left.

import { act } from "./api.js";
import { h, marked, time } from "./dom.js";
import { guarded } from "./guard.js";
import { editor, labelled, sheet } from "./sheet.js";

let recipients = [];

/** Set the names that a held message can be redirected to. */
export function offerRecipients(names) {
  recipients = names;
}

export function heldCard(post) {
  const steer = (how, text = "") => ({ do: "steer", id: post.id, how, text });
  const form = (how, title, label, field, verb) =>
    sheet({
      about: post.id,
      title,
      content: labelled(label, field),
      verb,
      action() {
        if (!field.checkValidity()) throw new Error("Choose who gets it.");
        return steer(how, field.value);
      },
    });
  const edit = () => form("edit", "Edit the message", "Text", editor(post.text), "Save");
  function redirect() {
    const names = recipients.filter((name) => name !== post.from && name !== post.to);
    const options = names.map((name) => h("option", name));
    const picker = h("select", { required: true }, h("option", { value: "" }, "Choose…"), options);
    form("redirect", "Send it elsewhere", "Agent or #channel", picker, "Redirect");
  }
  const hold = ({ to, reason }) =>
    h("p.muted", to === post.to ? `Held: ${reason}` : `Held for ${to}: ${reason}`);
  return h(
    "article.card.message",
    { "aria-label": `Held message from ${post.from}` },
    h("div.heading", h("h3", h("b.accent", post.from), ` to ${post.to}`), time(post.created)),
    h("p.text", marked(post.text)),
    post.outcomes.map(hold),
    post.others && h("p.muted", `It has not reached ${post.others} either. Your choice covers all.`),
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
