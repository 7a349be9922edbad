// The daemon turns Markdown into clean HTML. This is the only place where the page takes in markup.

import { post } from "../api.js";
import { h, oneAtATime, pause } from "../dom.js";
import { iconButton } from "../icons.js";

const MOST_AT_ONCE = 300_000; // characters, which keeps a request under the size limit
const stale = new Set();
let resting = Promise.resolve();

export const copyButton = (text) =>
  navigator.clipboard && iconButton("copy", "Copy", () => navigator.clipboard.writeText(text()));

/** Resolves when all the text that has been added so far is drawn. */
export const drawn = oneAtATime(async () => {
  if (!stale.size) return;
  await resting;
  const blocks = [...stale];
  stale.clear();
  while (blocks.length) {
    let size = 0;
    const over = blocks.findIndex((block, place) => (size += block.source.length) > MOST_AT_ONCE && place);
    const batch = blocks.splice(0, over < 0 ? blocks.length : over);
    const pages = await post("/markdown", { texts: batch.map((block) => block.source) }).catch(() => []);
    batch.forEach((block, place) => block.show(pages[place]));
  }
  resting = pause(80);
});

export class Prose {
  source = "";
  element = h("div.prose");

  add(text) {
    this.source += text;
    stale.add(this);
    drawn();
  }

  show(html) {
    this.element.classList.toggle("plain", html === undefined);
    if (html === undefined) this.element.textContent = this.source;
    else this.element.innerHTML = html;
    for (const block of this.element.querySelectorAll(":scope > :not(pre)")) block.dir = "auto";
    for (const link of this.element.querySelectorAll("a")) link.title = link.href;
    for (const code of this.element.querySelectorAll("pre")) code.append(copyButton(() => code.textContent) || "");
  }
}
