// Where a list is scrolled to after its content or its size has changed.

const NEAR_END = 30;
const MARGIN = 8;

/**
 * Keep a scroller at its end until the reader scrolls up, also when the scroller is resized.
 * Returns a function through which to make each change of content.
 */
export function followEnd(scroller) {
  let following = true;
  let lastTop = 0;
  function noteScroll() {
    const { scrollTop, clientHeight, scrollHeight } = scroller;
    if (scrollTop + clientHeight >= scrollHeight - NEAR_END) following = true;
    else if (scrollTop < lastTop) following = false;
    lastTop = scrollTop;
  }
  function keepingEnd(change) {
    noteScroll();
    change();
    if (following) scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
  scroller.addEventListener("scroll", noteScroll);
  new ResizeObserver(() => keepingEnd(() => {})).observe(scroller);
  return keepingEnd;
}

const changedWhileHidden = new WeakSet();

/**
 * Change a list of cards. The card that is being read stays where it is. If one in view goes,
 * the next is shown from its top, so that no card's buttons come into view without its heading.
 */
export function keepingPlace(scroller, list, change) {
  const before = [...list.children];
  const topOf = (card) => card.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  const inView = (card) =>
    topOf(card) + card.offsetHeight > 0 && topOf(card) < scroller.clientHeight;
  const showFromTop = (card) => (scroller.scrollTop += topOf(card) - MARGIN);
  const seen = before.filter(inView);
  const offset = seen.length ? topOf(seen[0]) : 0;
  const scrolled = scroller.scrollTop > 0;
  change();

  if (!scroller.clientHeight && before.some((card) => !card.isConnected)) {
    changedWhileHidden.add(scroller);
  }
  if (!scrolled || !seen.length) return;
  const gone = seen.find((card) => !card.isConnected);
  if (!gone) {
    scroller.scrollTop += topOf(seen[0]) - offset;
    return;
  }
  const above = before.slice(0, before.indexOf(gone)).filter((card) => card.isConnected);
  const next = list.children[above.length] ?? list.lastElementChild;
  if (next === list.firstElementChild) {
    scroller.scrollTop = 0;
    return;
  }
  showFromTop(next);
  // Near the list's end, the next card cannot reach the top, and an earlier one may be cut off.
  const first = [...list.children].find(inView);
  if (topOf(first) < 0) showFromTop(first);
}

/** Go back to the top of a list that is in view again, if it lost a card while it was hidden. */
export function resetIfChanged(scroller) {
  if (scroller.clientHeight && changedWhileHidden.delete(scroller)) scroller.scrollTop = 0;
}
