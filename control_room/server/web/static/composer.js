// The field for writing a message. Each place keeps its own, with its text and its recipient.

import { act } from "./api.js";
import { h, reconcile, toast } from "./dom.js";

const composers = new Map();

/** Return the composer of a channel, of a thread, or with neither of the whole room. */
export function composerFor({ channel, thread }) {
  const place = JSON.stringify([channel, thread]);
  if (!composers.has(place)) composers.set(place, makeComposer(channel, thread));
  const composer = composers.get(place);
  composer.reopen();
  return composer;
}

function makeComposer(channel, thread) {
  let recipient = thread ? "" : `#${channel ?? "general"}`;
  let picked = false;
  let offered = [];

  function change() {
    recipient = to.value;
    picked = true;
  }
  const to = h("select", { "aria-label": "To", required: true, change });
  const keydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  const field = { "aria-label": "Message", placeholder: "Message", rows: 1, required: true };
  const text = h("textarea", { ...field, keydown });
  const send = h("button.primary", "Send");

  async function submit(event) {
    event.preventDefault();
    send.disabled = text.readOnly = true;
    try {
      await act({ do: "send", to: to.value, text: text.value, thread });
      text.value = "";
    } catch (error) {
      toast(error.message);
    }
    send.disabled = text.readOnly = false;
    text.focus();
  }

  /** A recipient who has left stays listed, or the draft would go to somebody else. */
  function showRecipients() {
    const listed = channel ? [recipient] : [...offered, recipient];
    reconcile(to, listed, (name) => h("option", { value: name }, name || "To…"));
    to.value = recipient;
  }

  return {
    element: h("form.composer", { submit }, to, text, send),
    offer(names) {
      const changed = !to.length || names.join("\n") !== offered.join("\n");
      offered = names;
      if (changed) showRecipients();
    },
    /** Let a thread suggest a recipient again, unless one was picked or a draft waits. */
    reopen() {
      if (thread && !picked && !text.value) recipient = "";
      showRecipients();
    },
    /** Address whoever a thread's latest post came from, if the composer has no recipient yet. */
    suggest(posts) {
      const post = posts.findLast(({ from }) => from !== "system");
      if (recipient || !post) return;
      const name = post.to.startsWith("#") || post.from === "operator" ? post.to : post.from;
      if (offered.includes(name)) recipient = name;
      showRecipients();
    },
  };
}
