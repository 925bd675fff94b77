// The form that shows what a merge would do, and confirms it.

import { get } from "./api.js";
import { h, marked, setText, toast } from "./dom.js";
import { choice, labelled, sheet } from "./sheet.js";

const LONGEST_MERGE = 3_600_000; // It waits for its turn, and then for the check.

export async function offerMerge(agent, merged = () => {}) {
  const preview = await get("merge", { agent });
  const facts = [
    h("b", preview.total),
    h("div.rows.code", preview.commits.map((commit) => h("div", marked(commit)))),
    h("p", marked(preview.check)),
    h("p", marked(preview.conflicts)),
    preview.obstacle && h("p.notice", preview.obstacle),
  ];
  if (preview.possible) return confirm(agent, preview, facts, merged);
  const job = { do: "review", name: "handovermerge", fields: { agent, job: preview.job } };
  sheet({
    title: preview.title,
    content: h("div.stack", facts),
    verb: preview.job && `Give ${agent} the job`,
    action: () => job,
    done: () => toast(`${agent} has been given the job.`),
  });
}

function confirm(agent, { title, tip }, facts, merged) {
  const squash = h("input", { type: "checkbox" });
  const message = h("textarea", { rows: 2 });
  const status = h("p.muted", { role: "status" });
  sheet({
    title,
    content: h("div.stack", facts, choice(squash, "Squash into one commit"), labelled("Message (optional)", message), status),
    verb: "Merge",
    patience: LONGEST_MERGE,
    action() {
      setText(status, "Merging. It goes on if you close this.");
      return { do: "merge", agent, tip, squash: squash.checked, message: message.value };
    },
    failed: () => setText(status, ""),
    done({ report }) {
      toast(report);
      merged();
    },
  });
}
