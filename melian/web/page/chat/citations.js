// A chip for each checked citation or related passage, and the panel that shows its passage.

import { h, put } from "../dom.js";
import { icon, iconButton } from "../icons.js";

export function addCitation(turn, source) {
  const related = source.type === "related";
  const label = related ? "Related reading" : "Sources";
  const group = (turn[source.type] ??= h("div.citations", { role: "group", "aria-label": label }));
  turn.body.append(group);
  const name = [source.title, source.place].filter(Boolean).join(", ");
  const same = [...group.children].find((chip) => chip.title === name);
  if (same) return same.passages.add(source.passage);
  const chip = h(
    related ? "button.chip.related" : "button.chip",
    { type: "button", title: name, "aria-label": name, "aria-expanded": "false", onclick: () => open(chip, source) },
    related ? h("span.place", "Related:") : icon("memory"),
    h("span", source.title),
    h("span.place", source.place),
  );
  chip.passages = new Set([source.passage]);
  group.append(chip);
}

function open(chip, { type, title, place, url }) {
  const link = /^https?:\/\//.test(url) && h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url);
  const panel = h("dialog.evidence", {
    "aria-label": type === "related" ? "Related reading" : "Evidence",
    onclick: ({ target }) => target === panel && panel.close(),
    onclose: () => {
      chip.ariaExpanded = "false";
      panel.remove();
    },
  });
  put(
    panel,
    h(
      "header",
      h("div", h("h2", title), h("p.muted", type === "related" ? `${place}. The reply does not cite this.` : place)),
      iconButton("close", "Close", () => panel.close()),
    ),
    h(
      "section",
      { tabindex: 0, "aria-label": "Passage" },
      [...chip.passages].map((passage) => h("blockquote", passage.split(/\n+/).map((line) => h("p", line)))),
      link,
    ),
  );
  chip.ariaExpanded = "true";
  document.body.append(panel);
  panel.showModal();
}
