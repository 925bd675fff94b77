// Signs in, follows the room, and shows the view that the address names.

import { agentsView, showStrip } from "./agents.js";
import { follow, signIn, SignedOut } from "./api.js";
import { showApprovals } from "./approvals.js";
import { changesView } from "./changes.js";
import { showControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { steadily } from "./guard.js";
import { messagesView } from "./messages.js";
import { paneView } from "./pane.js";
import { resetIfChanged } from "./scrolling.js";
import { closeSheet } from "./sheet.js";
import { tasksView } from "./tasks.js";
import { summaryView } from "./summary.js";
import { threadsView, turnsView } from "./threads.js";

const VIEWS = new Map([
  ["summary", summaryView],
  ["agents", agentsView],
  ["pane", paneView],
  ["changes", changesView],
  ["tasks", tasksView],
  ["messages", (channel) => messagesView(channel ? { channel } : {})],
  ["threads", threadsView],
  ["thread", (thread) => messagesView({ thread })],
  ["turns", turnsView],
]);

let state, view, stop;
let connection = 0;

function news(latest) {
  state = { ...latest, connection };
  steadily(() => {
    showLink(true);
    setText(byId("room"), state.room);
    showControls(state);
    showStrip(state);
    const waiting = showApprovals(state);
    byId("count").hidden = !waiting;
    setText(byId("count"), String(waiting));
    document.title = `${waiting ? `(${waiting}) ` : ""}${state.room} · Control Room`;
    view.update(state);
  });
}

function showLink(live) {
  byId("door").hidden = true;
  byId("app").hidden = false;
  byId("offline").hidden = live;
  document.body.classList.toggle("offline", !live);
  setText(byId("link"), live ? "Live" : "Offline");
}

let doorReason = "";

function lost(error) {
  connection += 1;
  if (!(error instanceof SignedOut)) return steadily(() => showLink(false));
  if (state) return location.reload(); // Which leaves nothing of the room in this tab.
  closeSheet();
  byId("app").hidden = true;
  byId("door").hidden = false;
  setText(byId("door-reason"), doorReason || error.message);
}

function show(name, argument) {
  view?.close?.();
  // On a wide screen the queue is always there, and the messages show beside it.
  view = (VIEWS.get(name) ?? VIEWS.get("messages"))(argument);
  byId("app").classList.toggle("at-queue", !VIEWS.has(name));
  byId("view").replaceChildren(view.element);
  resetIfChanged(byId("approvals"));
  for (const link of document.querySelectorAll("nav a")) {
    const current = link.dataset.tab === (VIEWS.has(name) ? view.tab : "approvals");
    link.setAttribute("aria-current", current && "page");
  }
  if (!state) return;
  view.update(state);
  byId(VIEWS.has(name) ? "view" : "approvals-title").focus({ preventScroll: true });
}

async function route() {
  let [name, argument = ""] = location.hash.slice(1).split("/");
  if (name === "sign-in") {
    history.replaceState(null, "", "/");
    stop?.();
    stop = null;
    await signIn(argument).catch((error) => (doorReason = error.message));
    argument = "";
  }
  steadily(() => show(name, new URLSearchParams(`a=${argument}`).get("a")));
  stop ??= follow("room", {}, { news, lost });
}

addEventListener("hashchange", route);
route();
