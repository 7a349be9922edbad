import { post } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { capital, number } from "../format.js";

const line = ({ place, remark }) => (remark ? `${place} (${remark})` : place);

function list(heading, lines) {
  const items = lines.map((text) => h("li", { dir: "auto" }, text));
  return lines.length ? [h("p", heading), h("ul", items)] : [];
}

const whatStays = ({ left, unread, more_unread: more, spellings }) => [
  ...list("It stays in these. See to them, then erase again:", left.map(line)),
  ...list("These could not be searched:", [...unread.map(line), ...(more ? [`and ${number(more)} more`] : [])]),
  ...list("These are spelt otherwise, and stay unless you erase them too:", spellings),
];

export function erase(words, refresh) {
  const body = "Finds these words in memory, notes, tasks, jobs, drafts and files. You will see what goes first.";
  const inputs = [{ name: "phrase", label: "Word or phrase", value: words, required: true }];
  ask({ title: "Erase every trace", body, inputs, verb: "Find" }, async ({ phrase = "" }) => {
    const report = await post("/memory/erase", { phrase });
    const found = Object.entries(report.counts).map(([kind, total]) => `${kind}: ${number(total)}`);
    const stays = whatStays(report);
    if (!found.length && !stays.length) throw new Error("Nothing holds those words.");
    if (!found.length) return ask({ title: "Nothing to erase", body: stays, verb: "Close" }, () => {});
    const going = [...report.samples, ...report.going.map((each) => `${capital(each.kind)}: ${line(each)}`)];
    const preview = [...list(`${capital(found.join(", "))}. This cannot be undone.`, going), ...stays];
    ask({ title: `Erase “${phrase}”?`, body: preview, verb: "Erase", destroys: true }, async () => {
      const { left } = await post("/memory/erase", { phrase, really: true });
      await refresh();
      const told = left.length ? `Erased. It stays in: ${left.map(line).join("; ")}` : "Erased.";
      toast(told, { stays: left.length > 0 });
    });
  });
}
