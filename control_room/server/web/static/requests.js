// A request's card, and the forms that answer it.

import { act, get } from "./api.js";
import { h, marked, plain, spans, time } from "./dom.js";
import { guarded } from "./guard.js";
import { choice, editor, labelled, sheet } from "./sheet.js";

export function requestCard(card) {
  const prose = card.plan || card.questions.length;
  return h(
    "article.card",
    { "data-request": card.id, "aria-label": plain(card.headline) },
    h("div.heading", h("h3", spans(card.headline)), time(card.created)),
    card.warnings?.length > 0 && h("div.rows", card.warnings.map(row)),
    card.document && h("div.document", card.document.map(formatted)),
    card.rows.length > 0 && h(prose ? "div.rows" : "div.rows.code", card.rows.map(row)),
    !card.stale && h("div.buttons", buttons(card)),
  );
}

/** Build a part of a plan: a text, or `[selector, ...parts]`. No part has an attribute. */
function formatted(part) {
  if (typeof part === "string") return h("span", marked(part));
  const [selector, ...parts] = part;
  return h(selector, parts.map(formatted));
}

function row(line) {
  const change = line.find(([, style]) => style === "added" || style === "removed");
  return h("div", { class: change?.[1] ?? false }, spans(line));
}

function buttons(card) {
  const { id } = card;
  const deny = (label) => guarded(label, "stop", () => act({ do: "deny", id }));
  const approve = (label) => guarded(label, "go", () => act({ do: "approve", id }));
  const more = (label, form) => guarded(label, "lesser", () => form(card));
  const editing = card.editable === null ? [] : [more("Edit", edit)];
  if (card.questions.length) return [deny("Decline"), guarded("Answer", "go", () => answer(card))];
  if (card.plan) {
    return [more("Comment", reason), ...editing, deny("Reject"), approve("Accept")];
  }
  const forms = [more("Reason", reason), ...editing];
  if (!card.by_hand) forms.push(more("Always", always));
  return [...forms, deny("Deny"), approve("Approve")];
}

const context = (card) => [h("p", spans(card.headline)), card.note && h("p.muted", card.note)];

function reason(card) {
  const text = h("textarea", { rows: 4 });
  sheet({
    about: card.id,
    title: "Deny with a reason",
    content: [...context(card), labelled("What should it do instead?", text)],
    verb: "Deny",
    look: "stop",
    action: () => ({ do: "deny", id: card.id, reason: text.value }),
  });
}

function edit(card) {
  const text = editor(card.editable);
  sheet({
    about: card.id,
    title: "Edit, then approve",
    content: [...context(card), labelled(`The ${card.field ?? "input, as JSON"}`, text)],
    verb: "Approve this",
    action: () => ({ do: "approve", id: card.id, edited: text.value }),
  });
}

async function always(card) {
  const offers = await get("offers", { id: card.id });
  const rules = editor(offers.at(-1), 2);
  const everyone = h("input", { type: "checkbox", checked: true });
  const choices = offers.map((offer, n) => {
    const change = () => (rules.value = offer);
    const checked = n === offers.length - 1;
    const input = h("input", { type: "radio", name: "offer", checked, change });
    return choice(input, h("span.code", marked(offer)));
  });
  sheet({
    about: card.id,
    title: "Approve, and from now on allow",
    content: [...choices, labelled("Rule", rules), choice(everyone, "For all agents")],
    verb: "Approve",
    action: () => ({ do: "always", id: card.id, rules: rules.value, everyone: everyone.checked }),
  });
}

function answer(card) {
  const parts = card.questions.map(question);
  sheet({
    about: card.id,
    title: plain(card.headline),
    content: parts.map((part) => part.element),
    verb: "Send answer",
    action: () => ({ do: "answer", id: card.id, answers: parts.map((part) => part.read()) }),
  });
}

function question({ text, caption, options, several }, number) {
  // Where only one answer is taken, a pick and own words replace each other.
  const change = () => several || (own.value = "");
  const input = () => several || inputs.forEach((option) => (option.checked = false));
  const type = several ? "checkbox" : "radio";
  const inputs = options.map(() => h("input", { type, name: `question${number}`, change }));
  const own = h("input", { type: "text", input });
  const choices = options.map(({ label, description, rows }, n) => {
    const more = rows.length > 0 && h("div.rows.code", rows.map(row));
    return choice(inputs[n], label, h("small", description), more);
  });
  const legend = h("legend", caption && h("div.muted", caption), text);
  return {
    element: h("fieldset.stack", legend, choices, labelled("In your own words", own)),
    read: () => [inputs.flatMap((option, n) => (option.checked ? [n] : [])), own.value],
  };
}
