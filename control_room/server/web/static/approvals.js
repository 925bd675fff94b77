// The queue of all that waits for the person, and the latest decisions.

import { byId, h, plain, reconcile, setText } from "./dom.js";
import { heldCard, offerRecipients, unfinishedCard } from "./held.js";
import { itemCard } from "./items.js";
import { requestCard } from "./requests.js";
import { keepingPlace } from "./scrolling.js";
import { keepSheetTrue } from "./sheet.js";

const OUTCOMES = {
  allow: ["b.success", "✓ Approved"],
  deny: ["b.error", "✗ Denied"],
  withdrawn: ["b.muted", "– Withdrawn"],
};
const SURFACES = { ui: "in the terminal", cli: "by command" };

let cards = new Map();

/** Returns how many items the inbox has. */
export function showApprovals(state) {
  const arrived = state.cards.filter((card) => !cards.has(card.id));
  for (const card of state.cards) cards.set(card.id, card);
  cards = new Map(state.requests.map((id) => [id, cards.get(id)]));

  // A card whose words change is a new element, and so is guarded as one.
  const waiting = [
    ...state.requests.map((id) => [requestCard, cards.get(id), fingerprint(cards.get(id))]),
    ...state.items.map((item) => [itemCard, item]),
    ...state.held.map((post) => [heldCard, post]),
    ...(state.unfinished.length ? [[unfinishedCard, state.unfinished]] : []),
  ];
  const queue = byId("queue");
  const focused = queue.contains(document.activeElement);
  const keyOf = ([, item, key]) => key ?? JSON.stringify(item);
  offerRecipients(state.recipients);
  keepingPlace(byId("approvals"), queue, () => {
    reconcile(queue, waiting, ([make, item]) => make(item), keyOf);
    byId("calm").hidden = waiting.length > 0;
    byId("decided-title").hidden = !state.decided.length;
    reconcile(byId("decided"), state.decided, decision);
  });
  // Never to the next card, where a second press would answer it.
  if (focused && !queue.contains(document.activeElement)) {
    byId("approvals-title").focus({ preventScroll: true });
  }

  keepSheetTrue([...state.requests, ...[...state.held, ...state.items].map(({ id }) => id)]);
  if (arrived.length) {
    setText(byId("spoken"), `${plain(arrived.at(-1).headline)}. ${state.count} waiting.`);
  } else if (!waiting.length) setText(byId("spoken"), "");
  return state.count;
}

const fingerprint = (card) => (card.fingerprint ??= JSON.stringify(card));

function decision({ id, what, behavior, where }) {
  const place = h("span.muted", SURFACES[where] ?? where);
  const outcome = h("div", h(...OUTCOMES[behavior]), " ", place);
  return h("li", { "data-decided": id }, outcome, h("div.gist", what));
}
