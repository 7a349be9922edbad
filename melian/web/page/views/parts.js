// What the views are made of.

import { movingRows } from "../clicks.js";
import { h, oneAtATime, put } from "../dom.js";
import { icon } from "../icons.js";
import { inWords, worded } from "../problems.js";

export const tag = ({ text, tone = "plain" }) => h(`span.tag.${tone}`, text);
export const empty = (text) => h("p.empty", worded(text));
export const action = (label, onclick, about) =>
  h("button.link", { onclick, "aria-label": `${label}: ${about}` }, label);

/** `key` tells it from the other rows, where its title may not. */
export function row({ key, lead, title, detail, tags = [], extra, actions = [], below }) {
  const notes = (detail || tags.length > 0) && h("div.notes", tags.map(tag), detail && h("span.text", detail));
  return h(
    "li",
    { "data-key": key ?? title.textContent ?? title, tabindex: -1 },
    h("div.line", lead, h("div.words", h("div.name", title), notes), h("div.actions", actions), extra),
    below,
  );
}

export function group(title, rows, folded = false) {
  if (!rows.length) return null;
  const heading = h("h2", title, h("small", String(rows.length)));
  if (!folded) return h("section.group", heading, h("ul.rows", rows));
  return h("details.group", { "data-key": title }, h("summary", heading, icon("chevron")), h("ul.rows", rows));
}

/** A screen that draws what `load` gives, and only when that has changed. Unfolded parts are kept. */
export function screen({ title, about, tools, load, draw }) {
  const [heading, intro, body] = [h("h1", title()), h("p", about), h("div.body")];
  let shown;

  const refresh = oneAtATime(async () => {
    const data = await load().catch((error) => ({ unavailable: inWords(error) }));
    heading.textContent = title();
    if (shown === (shown = JSON.stringify(data))) return;
    const open = new Set([...body.querySelectorAll("details[open]")].map(({ dataset }) => dataset.key));
    movingRows(() => {
      put(body, data.unavailable ? empty(data.unavailable) : draw(data));
      for (const details of body.querySelectorAll("details")) details.open = open.has(details.dataset.key);
    });
  });
  return {
    element: h("div.scroller", h("div.column.view", h("header", heading, intro), tools, body)),
    title,
    refresh,
    intro,
  };
}
