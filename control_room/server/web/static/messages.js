// The messages of the room, a channel or a thread, with a composer.

import { composerFor } from "./composer.js";
import { address, h, reconcile, time } from "./dom.js";
import { keptFresh } from "./history.js";
import { followEnd } from "./scrolling.js";

const MARKS = {
  queued: ["span.warning", "◷ waiting"],
  held: ["span.warning", "‖ held"],
  delivering: ["span.info", "→ delivering"],
  delivered: ["span.success", "✓ delivered"],
  answered: ["span.success", "✓ answered"],
  failed: ["span.error", "✗ failed"],
  dropped: ["span.muted", "✗ dropped"],
};

/** `filter` has a `channel`, a `thread`, or neither. */
export function messagesView(filter) {
  const list = h("div.stack", { role: "log", "aria-label": "Messages" });
  const empty = h("p.empty", { hidden: true }, "No messages yet.");
  const scroller = h("div.scrolls", { tabindex: 0 }, list, empty);
  const chips = h("div.chips");
  const composer = composerFor(filter);
  const keepingEnd = followEnd(scroller);

  const refresh = keptFresh("messages", filter, (posts) => {
    keepingEnd(() => {
      reconcile(list, posts, () => h("article.post"), ({ id }) => id);
      posts.forEach((post, n) => fill(list.children[n], post));
      empty.hidden = posts.length > 0;
    });
    if (filter.thread) composer.suggest(posts);
  });

  function chip(channel) {
    const current = channel === (filter.channel ?? "") && "page";
    const link = { href: address("messages", channel), "aria-current": current };
    return h("a.chip", link, channel ? `#${channel}` : "All");
  }

  const top = filter.thread ? h("h2", filter.thread) : [h("h2.unseen", "Messages"), chips];
  return {
    tab: filter.thread ? "threads" : "messages",
    element: h("div.fills", h("div.bar", top), scroller, composer.element),
    update(state) {
      reconcile(chips, ["", ...state.channels], chip);
      composer.offer(state.recipients);
      refresh(state);
    },
  };
}

/** In parts, so that a change of status does not have the whole text read out again. */
function fill(element, post) {
  const { from, to, thread, created, text, edited, versions, outcomes } = post;
  element.classList.toggle("own", from === "operator");
  const version = ({ label, text }) => h("div", h("small.warning", label), h("p.text", text));
  const outcome = ({ status, to, reason }) =>
    h("span", h(...MARKS[status]), outcomes.length > 1 && ` for ${to}`, reason && ` · ${reason}`);
  const parts = {
    heading: () => h("div.heading", h("span", h("b.accent", from), ` → ${to}`), time(created)),
    text: () => (versions.length ? h("div", versions.map(version)) : h("p.text", text)),
    status: () =>
      h(
        "small",
        outcomes.flatMap((each, n) => [n > 0 && h("br"), outcome(each)]),
        edited && !versions.length && " · edited",
        thread && [" · ", h("a", { href: address("thread", thread) }, thread)],
      ),
  };
  const wanted = [["heading", to], ["text", text, versions], ["status", outcomes, edited, versions]];
  reconcile(element, wanted, ([name]) => parts[name]());
}
