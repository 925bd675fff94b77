// A form over the page. It stays bound to one request or message, whatever the queue does.

import { act } from "./api.js";
import { h, setText, toast } from "./dom.js";
import { guarded, steadily, unsettle } from "./guard.js";

let open = null;

/**
 * `action` reads the fields, and gives what to ask of the room. Without a `verb` nothing can be asked.
 * `done` gets the room's answer, and `failed` hears of a refusal. `left` runs if it is closed unsent.
 */
export function sheet({ about, title, content, verb, look = "go", action, patience, done, failed, left }) {
  open?.dialog.close();
  const problem = h("p.error", { role: "alert" });
  async function send() {
    try {
      const answer = await act(action(), patience);
      dialog.close("sent");
      done?.(answer);
    } catch (error) {
      failed?.();
      if (!dialog.open) toast(error.message);
      steadily(() => setText(problem, error.message));
    }
  }
  const submit = guarded(verb, look, send, "submit");
  const cancel = h("button", { type: "button", click: () => dialog.close() }, left ? "Close" : "Cancel");
  const form = h("form.stack", h("h2", title), content, problem, h("div.buttons", cancel, verb && submit));
  function close() {
    dialog.remove();
    if (open?.dialog === dialog) open = null;
    unsettle(); // A second tap on Cancel would land on the card beneath.
    if (dialog.returnValue !== "sent") left?.();
  }
  const dialog = h("dialog", { "aria-label": title, close }, form);
  open = { about, dialog, problem, submit };
  steadily(() => document.body.appendChild(dialog).showModal());
}

/** What was typed stays, in case it is wanted for a message. */
export function keepSheetTrue(waiting) {
  if (!open?.about || waiting.includes(open.about)) return;
  setText(open.problem, "This was settled meanwhile. Nothing here will be sent.");
  open.submit.disabled = true;
}

export const closeSheet = () => open?.dialog.close();

export const labelled = (text, control) => h("label.field", h("span", text), control);

export const choice = (input, ...words) => h("label.choice", input, h("span", ...words));

/** A phone must not capitalise or "correct" a command. */
export function editor(text, rows = 8) {
  const exact = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
  return h("textarea.code", { rows, ...exact }, text);
}
