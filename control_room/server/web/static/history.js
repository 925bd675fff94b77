// Keeps a list from the room's store up to date.

import { get } from "./api.js";
import { toast } from "./dom.js";
import { steadily } from "./guard.js";

const GAP = 300;

/** Call the result with each state. It fetches one at a time, and once more if asked meanwhile. */
export function keptFresh(path, query, show) {
  let wanted, shown;
  let running = false;
  return async (state) => {
    wanted = `${state.connection} ${state.changes}`;
    if (running) return;
    running = true;
    while (shown !== wanted) {
      shown = wanted;
      try {
        const found = await get(path, query);
        steadily(() => show(found));
      } catch (error) {
        toast(error.message);
      }
      await new Promise((done) => setTimeout(done, GAP));
    }
    running = false;
  };
}
