// Shows the task board, and adds, edits, assigns and drops its tasks.

import { readers } from "./agents.js";
import { get } from "./api.js";
import { h, reconcile, setText } from "./dom.js";
import { guarded } from "./guard.js";
import { keptFresh } from "./history.js";
import { labelled, sheet } from "./sheet.js";

const LOOKS = {
  waiting: ["◷", "muted"],
  ready: ["○", "info"],
  doing: ["●", "success"],
  blocked: ["■", "warning"],
  done: ["✓", "success"],
  dropped: ["✗", "muted"],
};

let owners = [];

export function tasksView() {
  const list = h("div.stack");
  const note = h("p.empty", { hidden: true });
  const refresh = keptFresh("tasks", {}, ({ tasks, left_out }) => {
    reconcile(list, tasks, card);
    note.hidden = tasks.length > 0 && !left_out;
    setText(note, left_out ? `control-room task list shows ${left_out} more.` : "No tasks yet.");
  });
  const add = h("p.above", guarded("Add a task", "small", addTask));
  return {
    tab: "tasks",
    element: h("div.scrolls", h("h2", "Tasks"), add, list, note),
    update(state) {
      owners = [...readers(state), ...state.linkedOwners];
      refresh(state);
    },
  };
}

function mark(status, text) {
  const [symbol, style] = LOOKS[status];
  return h(`span.state.${style}`, h("span", { "aria-hidden": true }, `${symbol} `), text);
}

function card(task) {
  const after = task.after.flatMap(({ id, status }) => [" ", mark(status, `#${id} ${status}`)]);
  const buttons = [
    guarded("Edit", "small", () => editTask(task)),
    guarded("Assign", "small", () => assignTask(task)),
    guarded("Drop", "small", () => dropTask(task)),
  ];
  return h(
    "article.tile",
    { "aria-label": task.label },
    h("div.heading", h("b", task.label), mark(task.status, task.status)),
    h("div.muted", task.owner ?? "no owner", after.length > 0 && " · after", ...after),
    task.reason && h("p.text.warning", task.reason),
    task.text && h("p.text", task.text),
    task.open && h("div.chips.wraps", buttons),
  );
}

const request = (name, fields) => ({ do: "task", name, fields });
const idsIn = (input) => input.value.split(/[\s,]+/).filter(Boolean);

function ownerPicker(first, chosen) {
  const options = owners.map((name) => h("option", { selected: name === chosen }, name));
  return h("select", h("option", { value: "" }, first), options);
}

/** Return the fields that adding and editing share, and a function that reads them. */
function textFields(task) {
  const title = h("input", { type: "text", value: task.title });
  const body = h("textarea", { rows: 4 }, task.body);
  const after = h("input", { type: "text", value: task.after.join(" ") });
  const content = [
    labelled("Title", title),
    labelled("Body", body),
    labelled("After these tasks, as in 2 5", after),
  ];
  return [content, () => ({ title: title.value, body: body.value, after: idsIn(after) })];
}

function addTask() {
  const [content, values] = textFields({ title: "", body: "", after: [] });
  const owner = ownerPicker("Anyone");
  sheet({
    title: "Add a task",
    content: [...content, labelled("For", owner)],
    verb: "Add",
    action: () => request("addtask", { ...values(), owner: owner.value || null }),
  });
}

async function editTask({ id }) {
  const [content, values] = textFields(await get("task", { id }));
  const action = () => request("edittask", { id, ...values() });
  sheet({ title: `Edit task #${id}`, content, verb: "Save", action });
}

function assignTask({ id, label, owner }) {
  const picker = ownerPicker("Choose…", owner);
  function action() {
    if (!picker.value) throw new Error("Choose who gets it.");
    return request("assigntask", { id, owner: picker.value });
  }
  sheet({ title: `Assign ${label}`, content: labelled("For", picker), verb: "Assign", action });
}

function dropTask({ id, label }) {
  const content = h("p", "It ends without being done, and the tasks after it are blocked.");
  const action = () => request("droptask", { id });
  sheet({ title: `Drop ${label}?`, content, verb: "Drop", look: "stop", action });
}
