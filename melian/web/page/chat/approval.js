// A question, with the exact action. Its text is the model's, so it is never drawn as Markdown.

import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { icon } from "../icons.js";

const ALWAYS = {
  title: "Always allow this?",
  body: "From now on Melian will not ask about these exact arguments, or about what the tool names as its scope, such as one recipient. You can revoke that under Approvals.",
  verb: "Always allow",
};

// A card is drawn again when news comes, which must not bring back an action that the owner has struck out.
const latestBoxes = new Map();

function tickBox(key) {
  const box = h("input", { type: "checkbox", onchange: () => (latestBoxes.get(key).checked = box.checked) });
  box.checked = latestBoxes.get(key)?.checked ?? true;
  latestBoxes.set(key, box);
  return box;
}

/** `answer(code, fields)` sends the owner's answer. */
export function approvalCard(question, answer) {
  const { id, preview, reason, items, outcome } = question;
  if (outcome) {
    const summary = h("summary", icon("shield"), h("b", capital(outcome)), h("span.gist", preview), icon("chevron"));
    return h(
      "details.tool",
      { "data-key": id, "data-state": outcome.includes("approved") ? "ok" : "closed" },
      summary,
      h("pre", preview),
    );
  }
  const boxes = items.length > 1 ? items.map((item, place) => tickBox(`${id} ${place} ${item.preview}`)) : [];
  const action = boxes.length
    ? items.map((item, place) => h("label", boxes[place], h("pre", item.preview)))
    : h("pre", preview);

  async function give(word) {
    const ticked = boxes.flatMap((box, place) => (box.checked ? [place + 1] : []));
    const refused = word === "no" || (boxes.length > 0 && !ticked.length);
    card.disabled = true;
    await answer(id, refused ? { answer: "no" } : { answer: word, only: ticked.length < boxes.length ? ticked : [] });
    card.disabled = false;
  }
  const card = h(
    "fieldset.approval",
    { "data-code": id, "data-key": `question ${id}`, tabindex: -1, "aria-label": `Approval ${id}` },
    h("header", icon("shield"), h("b", "May I do this?"), h("code", id)),
    action,
    h("p", reason),
    h(
      "footer",
      h("button.primary", { onclick: () => give("yes") }, "Approve"),
      h("button", { onclick: () => give("no") }, "Reject"),
      h("button.link", { onclick: () => ask(ALWAYS, () => void give("always")) }, "Always allow…"),
    ),
  );
  return card;
}
