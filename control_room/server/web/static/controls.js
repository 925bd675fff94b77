// Draws the header's buttons, which come from the room's table of actions, and who is paused.

import { act } from "./api.js";
import { byId, h, reconcile, setText, toast } from "./dom.js";
import { guarded, unsettle } from "./guard.js";

const elements = new Map();

const press = (name, fields = {}) => act({ do: "button", name, fields });

function create(id) {
  const button = guarded("", "small.control", async () => {
    const { report } = await press(button.dataset.name);
    if (id !== "pause") toast(report); // A pause shows in the header.
  });
  button.id = id;
  byId("strip").before(button);
  elements.set(id, button);
  return button;
}

/** A button is off for a moment when its meaning changes, so that a double tap does one thing. */
function showButton({ id, name, label, help }) {
  const button = elements.get(id) ?? create(id);
  const [verb] = label.split(" ");
  if (button.dataset.name !== name) unsettle([button]);
  Object.assign(button.dataset, { name, more: label.slice(verb.length) });
  setText(button, verb);
  button.title = help;
  button.setAttribute("aria-label", label);
  button.classList.toggle("attention", name === "resume");
}

function pausedAgent(agent) {
  const resume = guarded("Resume", "small", () => press("resume", { agent }));
  resume.setAttribute("aria-label", `Resume ${agent}`);
  return h("li", h("span", `${agent} is paused.`), resume);
}

export function showControls({ buttons, paused }) {
  buttons.forEach(showButton);
  for (const [id, button] of elements) button.hidden = !buttons.some((shown) => shown.id === id);
  const agents = paused.includes("*") ? [] : paused;
  byId("paused").hidden = !agents.length;
  reconcile(byId("paused"), agents, pausedAgent, (agent) => agent);
}
