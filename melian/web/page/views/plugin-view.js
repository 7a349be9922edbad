// Draws any plugin's view from its description. melian/sdk/views.py has the fields.

import { at, callTool, get, post } from "../api.js";
import { ask, attempt, choose, control, sending, toast } from "../dialogs.js";
import { h, put } from "../dom.js";
import { capital } from "../format.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { throwAnyFailure } from "../problems.js";
import { growth } from "./charts.js";
import { action, empty, group, row, screen } from "./parts.js";

export function pluginView(plugin) {
  const form = h("form.inline");

  async function run({ kind, name, args }, typed = {}) {
    const given = { ...args, ...typed };
    const asked = kind === "command" ? post(at`/plugins/${plugin}/commands/${name}`, given) : callTool(name, given);
    const { text, chunks = [] } = await asked;
    const choices = chunks.find((chunk) => chunk.choices?.length)?.choices;
    if (choices) {
      const chosen = await choose("Which do you mean?", choices);
      if (!chosen) throw new Error("Nothing was changed, since that can be read in more than one way.");
      return run({ kind, name, args: given }, chosen.args);
    }
    await view.refresh();
    throwAnyFailure(chunks);
    toast(text);
  }

  function button(offered, item) {
    const { label, inputs, destroys } = offered;
    const body = inputs.every(({ value }) => value !== item.title) && item.title;
    const question = {
      title: destroys ? `${label} this?` : label,
      body,
      inputs,
      verb: destroys ? label : "Save",
      destroys,
    };
    const onclick =
      inputs.length || destroys ? () => ask(question, (typed) => run(offered, typed)) : attempt(() => run(offered));
    return action(label, onclick, item.title);
  }

  function drawItem(item, since) {
    const { title, tick, finished, gauge, inside } = item;
    const onclick = attempt(() => run(tick));
    const key = JSON.stringify((tick ?? item.actions[0])?.args ?? title);
    return row({
      ...item,
      key,
      title: finished ? h("s", title) : title,
      lead: tick && h("input", { type: "checkbox", checked: finished, "aria-label": title, onclick }),
      extra: gauge && growth(gauge, since),
      actions: item.actions.map((each) => button(each, item)),
      below:
        inside?.items.length &&
        h(
          "details.inside",
          { "data-key": key },
          h("summary", inside.title, icon("chevron")),
          h(
            "ul",
            inside.items.map((each) => drawItem(each, since)),
          ),
        ),
    });
  }

  function draw({ about, sections, form: offered, empty: nothing }) {
    view.intro.textContent = about;
    if (offered && !form.children.length) {
      put(
        form,
        offered.inputs.map((input) => control(input, input.label)),
        h("button.primary", offered.label),
      );
      form.onsubmit = sending(form, (typed) => run(offered, typed));
    }
    const starts = sections.flatMap(({ items }) =>
      items.flatMap(({ gauge }) => (gauge ? [Date.parse(gauge.history[0][0])] : [])),
    );
    const groups = sections.map(({ title, items, folded }) =>
      group(
        title,
        items.map((item) => drawItem(item, Math.min(...starts))),
        folded,
      ),
    );
    return groups.some(Boolean) ? groups : empty(nothing);
  }

  const title = () => live.views.find((each) => each.plugin === plugin)?.title ?? capital(plugin);
  const view = screen({ title, tools: form, load: () => get(at`/views/${plugin}`), draw });
  return view;
}
