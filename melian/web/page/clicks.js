// One press does one thing. After a click, and when another control slides under the pointer, that spot rests a moment.

import { identity } from "./focus.js";

const PRESSABLE = "a[href], button, [type=checkbox]";
const REST = 500; // milliseconds, which is a slow double click
const REACH = 16; // pixels each way, as in frame.css

const root = document.documentElement;
let [pointer, resting, timer] = [null, null, 0];

function rest({ x, y }) {
  resting = { x, y };
  root.style.setProperty("--rest-x", `${x}px`);
  root.style.setProperty("--rest-y", `${y}px`);
  root.classList.add("resting");
  clearTimeout(timer);
  timer = setTimeout(() => ((resting = null), root.classList.remove("resting")), REST);
}

const atRest = ({ x, y }) => resting && Math.abs(x - resting.x) < REACH && Math.abs(y - resting.y) < REACH;

function onclick(event) {
  if (!event.detail) return; // by a key
  const control = event.target.closest(PRESSABLE);
  const again = atRest(event) || (control && event.detail > 1);
  if (again) (event.preventDefault(), event.stopPropagation());
  if (again || control) rest(event);
}

function underPointer() {
  const found = pointer && document.elementsFromPoint(pointer.x, pointer.y).find((each) => each.matches(PRESSABLE));
  return found && identity(found);
}

/** Runs `redraw`, which may move rows while the owner is about to click on one. */
export function movingRows(redraw) {
  const before = underPointer();
  redraw();
  const after = underPointer();
  if (after && after !== before) rest(pointer);
}

export function guardClicks() {
  for (const type of ["pointermove", "pointerdown"]) addEventListener(type, ({ x, y }) => (pointer = { x, y }), true);
  addEventListener("click", onclick, true);
  addEventListener("mousedown", (event) => atRest(event) && event.preventDefault(), true); // or it would take the focus
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && event.target.matches(`${PRESSABLE}, input`)) event.preventDefault();
  });
}
