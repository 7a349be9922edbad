import { at, get, post } from "../api.js";
import { ask, attempt, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { capital, day } from "../format.js";
import { erase } from "./erase.js";
import { action, empty, group, row, screen } from "./parts.js";

const PAGE = 100;

export function memory() {
  let [shown, typing] = [PAGE];
  const oninput = () => (clearTimeout(typing), (typing = setTimeout(view.refresh, 200)));
  const search = h("input", {
    type: "search",
    placeholder: "Search facts and messages",
    "aria-label": "Search memory",
    oninput,
  });

  async function change(name, text, done) {
    const { change } = await post("/memory/edit", { name, text });
    await view.refresh();
    const undo = attempt(() =>
      post("/memory/undo", { change })
        .then(view.refresh)
        .then(() => toast("Undone.")),
    );
    toast(change ? [done, " ", h("button.link", { onclick: undo }, "Undo")] : done);
  }

  function editing(name, text) {
    const question = {
      title: "Edit",
      verb: "Save",
      inputs: [{ name: "text", label: "Text", value: text, required: true, long: true }],
    };
    return [
      action("Edit", () => ask(question, (typed) => change(name, typed.text ?? "", "Saved.")), text),
      action(
        "Delete",
        attempt(() => change(name, "", "Deleted.")),
        text,
      ),
    ];
  }

  function hit({ id, text, time, speaker, marked, later = [] }) {
    const who = speaker === "owner" ? "You" : capital(speaker);
    const tags = marked ? [{ text: "may be someone else's words", tone: "warning" }] : [];
    const since = later.map((each) => `later, ${day(each.time)}: “${each.text}”`);
    return row({
      key: `${speaker}${id}`,
      title: text,
      detail: [who, day(time), ...since].filter(Boolean).join(" · "),
      tags,
      actions: speaker ? [] : editing(id, text),
    });
  }

  function draw({ hits, core, facts }) {
    if (hits) return group("Best matches", hits.map(hit)) ?? empty("Nothing in memory is like that.");
    const sections = Object.entries(core).map(([name, text]) =>
      row({ title: text, detail: capital(name), actions: editing(name, text) }),
    );
    if (!sections.length && !facts.length)
      return empty("Nothing is remembered yet. Try saying “remember that I take my coffee black”.");
    const latest = facts.toReversed().slice(0, shown);
    const more =
      facts.length > shown &&
      h("button.link.earlier", { onclick: () => ((shown += PAGE), view.refresh()) }, "Show older");
    return [group("Always in mind", sections), group("Facts", latest.map(hit)), more];
  }

  const load = async () =>
    search.value.trim()
      ? { hits: await get(at`/memory/search?limit=20&query=${search.value}`) }
      : { ...(await get("/memory")), shown };
  const tools = h("div.inline", search, h("button", { onclick: () => erase(search.value, view.refresh) }, "Erase…"));
  const view = screen({ title: () => "Memory", about: "What Melian knows about you.", tools, load, draw });
  return view;
}
