// An agent's changes: each file's diff with its comments, and the way to merge them.

import { act, get } from "./api.js";
import { h, marked, reconcile, setText, toast } from "./dom.js";
import { guarded, steadily } from "./guard.js";
import { offerMerge } from "./merge.js";
import { labelled, sheet } from "./sheet.js";

const LOOKS = { "+": ".added", "-": ".removed", "@": ".muted" };
const OPEN_AT_FIRST = 5;

// `crypto.randomUUID` exists only over HTTPS and on localhost.
const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export function changesView(agent) {
  const where = h("p.muted", "Reading…");
  const buttons = h("div.buttons");
  const elsewhere = h("div.stack");
  const list = h("div.stack");
  const opened = new Map();
  let asked = 0;
  let stamp;

  async function refresh() {
    const mine = ++asked;
    try {
      const review = await get("changes", { agent });
      if (mine === asked) steadily(() => show(review));
    } catch (error) {
      steadily(() => setText(where, error.message));
    }
  }

  function show({ branch, files, unsent, elsewhere: lost }) {
    const place = branch ?? "Uncommitted, in the folder that it shares";
    setText(where, files.length ? place : `${place}. Nothing has changed.`);
    const labels = [unsent && `Send ${unsent} comment${unsent === 1 ? "" : "s"}`, branch && "Merge…"];
    reconcile(buttons, labels.filter(Boolean), (label) =>
      label === "Merge…"
        ? guarded(label, "lesser", () => offerMerge(agent, refresh))
        : guarded(label, "go", sendComments),
    );
    reconcile(elsewhere, lost, remark);
    reconcile(list, files, (file) => fileCard(file, files.length <= OPEN_AT_FIRST));
  }

  const ask = (name, fields) => act({ do: "review", name, fields: { agent, ...fields } });

  async function sendComments() {
    toast((await ask("sendcomments")).report);
    await refresh();
  }

  function fileCard(file, few) {
    const sizes = h("span.state", h("span.success", `+${file.added}`), " ", h("span.error", `-${file.removed}`));
    const summary = h("summary", h("b", file.seen ? "✓ " : "", marked(file.name)), " ", sizes);
    const card = h("details.card.file", { toggle: fill }, summary);
    card.open = opened.get(file.path) ?? (few && !file.seen);

    async function toggleSeen() {
      opened.set(file.path, file.seen);
      const version = file.seen ? null : file.version;
      await ask("markseen", { file: file.path, version }).then(refresh, (e) => toast(e.message));
    }

    /** A diff is built only once its file is opened, since a review can be long. */
    function fill() {
      opened.set(file.path, card.open);
      if (!card.open || card.children.length > 1) return;
      const rest = file.leftOut && h("p.muted", `⋯ ${file.leftOut} more lines, which the terminal shows`);
      const seen = h("button.small", { type: "button", click: toggleSeen }, file.seen ? "Not seen" : "Seen");
      card.append(h("div.stack", h("div.diff", file.lines.flatMap((line) => rows(file, line))), rest, seen));
    }
    fill();
    return card;
  }

  function rows(file, { number, text, quoted, comments }) {
    const unsent = comments.find(({ comment }) => !comment.sent)?.comment;
    const click = () => write(unsent ?? { id: newId(), file: file.path, line: number, quoted, text: "" });
    const label = { type: "button", click, "aria-label": `Comment on line ${number}` };
    const margin = number ? h("button", label, String(number)) : h("span");
    return [h(`div.line${LOOKS[text[0]] ?? ""}`, margin, h("code", marked(text))), ...comments.map(remark)];
  }

  function remark({ label, comment }) {
    const edit = !comment.sent && h("button.small", { type: "button", click: () => write(comment) }, "Edit");
    return h(comment.sent ? "div.remark.sent" : "div.remark", h("small", label), h("p.text", comment.text), edit);
  }

  function write(comment) {
    const field = h("textarea", { rows: 4 }, comment.text);
    const fields = () => ({ comment: { ...comment, text: field.value } });
    async function keep() {
      if (field.value === comment.text) return;
      await ask("savecomment", fields()).then(refresh, (error) => {
        toast(error.message);
        write({ ...comment, text: field.value });
      });
    }
    sheet({
      title: `Comment on line ${comment.line}`,
      content: h("div.stack", h("code", comment.quoted.slice(0, 200)), labelled("Your comment", field)),
      verb: "Add to the review",
      action: () => ({ do: "review", name: "savecomment", fields: { agent, ...fields() } }),
      done: refresh,
      left: keep,
    });
  }

  const again = h("button.small", { type: "button", click: refresh }, "Refresh");
  const heading = h("div.heading", h("h2", `${agent}'s changes`), again);
  return {
    tab: "agents",
    element: h("div.scrolls", { tabindex: 0 }, h("div.stack", heading, where, buttons, elsewhere, list)),
    update(state) {
      // A diff is costly, so it is read again only when the agent starts or stops working.
      const found = [...state.agents, ...state.linked].find(({ name }) => name === agent);
      const latest = `${state.connection} ${found?.state}`;
      if (latest !== stamp) refresh();
      stamp = latest;
    },
  };
}
