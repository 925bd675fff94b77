// Keeps a tap from landing on a button that it cannot have been aimed at.
//
// A guarded button is off for a moment after it appears, moves or is uncovered, and a press that
// began during that moment does not count, however late it ends. Scrolling is the person's own
// doing and is no move. So every change to the page goes through `steadily`, which compares the
// buttons' places before and after it.

import { h, toast } from "./dom.js";

const SETTLE = 500;

const readyAt = new WeakMap();
let pressedAt = 0;
let timer;

const buttons = () => [...document.querySelectorAll("button.guarded")];

function place(button) {
  const { x, y, width } = button.getBoundingClientRect();
  return [x, y, width].map(Math.round).join();
}

export function steadily(change) {
  const before = new Map(buttons().map((button) => [button, place(button)]));
  change();
  unsettle(buttons().filter((button) => place(button) !== before.get(button)));
}

export function unsettle(moved = buttons()) {
  for (const button of moved) readyAt.set(button, performance.now() + SETTLE);
  showReadiness();
}

function showReadiness() {
  let soonest = Infinity;
  for (const button of buttons()) {
    const wait = readyAt.get(button) - performance.now();
    button.setAttribute("aria-disabled", !(wait <= 0));
    if (wait > 0) soonest = Math.min(soonest, wait);
  }
  clearTimeout(timer);
  if (soonest < Infinity) timer = setTimeout(showReadiness, soonest + 1);
}

/** A button for something that cannot be taken back. It does one thing at a time. */
export function guarded(label, look, action, type = "button") {
  let busy = false;
  async function click(event) {
    event.preventDefault();
    const began = event.detail ? pressedAt : event.timeStamp; // A key's click has no detail.
    if (!(began >= readyAt.get(button))) return toast("That had just moved. Look, then tap again.");
    if (document.body.classList.contains("offline")) return toast("Offline. Nothing was sent.");
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      toast(error.message);
    }
    busy = false;
  }
  const button = h(`button.guarded.${look}`, { type, click }, label);
  return button;
}

addEventListener("pointerdown", (event) => (pressedAt = event.timeStamp), true);
addEventListener("resize", () => unsettle());
document.addEventListener("visibilitychange", () => unsettle());
// A held Enter would open a form and then submit it.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) {
    event.preventDefault();
  }
});
