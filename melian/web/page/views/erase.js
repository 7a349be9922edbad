import { post } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { capital, number } from "../format.js";

export function erase(words, refresh) {
  const body = "Finds every fact, message and trait that holds these words. You will see what goes before it does.";
  const inputs = [{ name: "phrase", label: "Word or phrase", value: words, required: true }];
  ask({ title: "Erase every trace", body, inputs, verb: "Find" }, async ({ phrase = "" }) => {
    const { counts, samples } = await post("/memory/erase", { phrase });
    const found = Object.entries(counts).map(([kind, total]) => `${kind}: ${number(total)}`);
    if (!found.length) throw new Error("Nothing holds those words.");
    const preview = [
      h("p", `${capital(found.join(", "))}. This cannot be undone.`),
      h(
        "ul",
        samples.map((text) => h("li", text)),
      ),
    ];
    ask({ title: `Erase “${phrase}”?`, body: preview, verb: "Erase", destroys: true }, async () => {
      const { elsewhere } = await post("/memory/erase", { phrase, really: true });
      await refresh();
      const left = elsewhere.length > 0;
      toast(left ? `Erased. It is still in these plugins' tables: ${elsewhere.join(", ")}.` : "Erased.", {
        stays: left,
      });
    });
  });
}
