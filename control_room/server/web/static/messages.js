// The messages of the room, a channel or a thread, with a composer.

import { readers } from "./agents.js";
import { act } from "./api.js";
import { address, h, keepingEnd, reconcile, time, toast } from "./dom.js";
import { keptFresh } from "./history.js";

const MARKS = {
  queued: ["span.warning", "◷ waiting"],
  held: ["span.warning", "‖ held"],
  delivering: ["span.info", "→ delivering"],
  delivered: ["span.success", "✓ delivered"],
  answered: ["span.success", "✓ answered"],
  failed: ["span.error", "✗ failed"],
  dropped: ["span.muted", "✗ dropped"],
};

const drafts = new Map();

/** `filter` has a `channel`, a `thread`, or neither. */
export function messagesView(filter) {
  const list = h("div.stack", { role: "log", "aria-label": "Messages" });
  const empty = h("p.empty", { hidden: true }, "No messages yet.");
  const scroller = h("div.scrolls", { tabindex: 0 }, list, empty);
  const chips = h("div.chips");
  const composer = makeComposer(filter);

  const refresh = keptFresh("messages", filter, (posts) => {
    keepingEnd(scroller, () => {
      reconcile(list, posts, () => h("article.post"), ({ id }) => id);
      posts.forEach((post, n) => fill(list.children[n], post));
      empty.hidden = posts.length > 0;
    });
    if (filter.thread && posts.length) composer.suggest(posts.at(-1));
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
      composer.offer(state);
      refresh(state);
    },
  };
}

/** In parts, so that a change of status does not have the whole text read out again. */
function fill(element, post) {
  const { from, to, thread, created, text, status, reason, edited } = post;
  element.classList.toggle("own", from === "operator");
  const parts = {
    heading: () => h("div.heading", h("span", h("b.accent", from), ` → ${to}`), time(created)),
    text: () => h("p.text", text),
    status: () =>
      h(
        "small",
        h(...MARKS[status]),
        reason && ` · ${reason}`,
        edited && " · edited",
        thread && [" · ", h("a", { href: address("thread", thread) }, thread)],
      ),
  };
  const wanted = [["heading", to], ["text", text], ["status", status, reason, edited]];
  reconcile(element, wanted, ([name]) => parts[name]());
}

function makeComposer({ channel, thread }) {
  const place = JSON.stringify([channel, thread]);
  let chosen = false;
  const to = h("select", { "aria-label": "To", change: () => (chosen = true) });
  const input = () => drafts.set(place, text.value);
  const keydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  const field = { "aria-label": "Message", placeholder: "Message", rows: 1, required: true };
  const text = h("textarea", { ...field, input, keydown }, drafts.get(place));
  const send = h("button.primary", "Send");

  async function submit(event) {
    event.preventDefault();
    send.disabled = text.readOnly = true;
    try {
      await act({ do: "send", to: to.value, text: text.value, thread });
      text.value = "";
      input();
    } catch (error) {
      toast(error.message);
    }
    send.disabled = text.readOnly = false;
    text.focus();
  }

  return {
    element: h("form.composer", { submit }, to, text, send),
    offer(state) {
      const names = [...state.channels.map((name) => `#${name}`), ...readers(state)];
      // One who leaves stays listed, or a draft would silently go to somebody else.
      const listed = channel ? [`#${channel}`] : [...names, to.value].filter(Boolean);
      reconcile(to, listed, (name) => h("option", name));
    },
    suggest(post) {
      const name = post.to.startsWith("#") || post.from === "operator" ? post.to : post.from;
      const listed = [...to.options].some((option) => option.value === name);
      if (listed && !chosen && !text.value) to.value = name;
    },
  };
}
