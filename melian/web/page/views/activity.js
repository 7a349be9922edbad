import { getMany } from "../api.js";
import { argumentList, gist } from "../chat/tool.js";
import { h } from "../dom.js";
import { clock, day } from "../format.js";
import { empty, group, screen, tag } from "./parts.js";

const PAGE = 50;
const ALLOWED = {
  "its effect": "Needed no approval",
  "the owner": "Run by you",
  "a standing rule": "Your standing rule",
  "a link with a source": "A link with a source",
};
const STARTED = { job: "a scheduled job", guest: "another program", tool: "you", owner: "your message" };

function verdict({ status, allowed_by: allowed, approval, answered_on: channel }) {
  const where = channel && channel !== "terminal" ? ` on ${channel}` : "";
  if (status === "declined") return { text: `You rejected it${where}`, tone: "warning" };
  if (status === "expired") return { text: "Never approved", tone: "warning" };
  if (allowed?.startsWith("approval")) return { text: `You approved it${where}`, tone: "good" };
  if (allowed) return { text: ALLOWED[allowed] ?? allowed };
  return { text: status === "ok" ? "Only read" : approval ? "Not run" : "Changed nothing" };
}

function entry(call) {
  const { id, time, name, args, status, failed, result, origin, channel, approval } = call;
  const trouble = failed ? "Failed" : { failed: "Failed", unknown: "Outcome unknown" }[status];
  const summary = h(
    "summary",
    h("time", clock(time)),
    h("code", name),
    h("span.gist", gist(args)),
    trouble && tag({ text: trouble, tone: "bad" }),
    tag(verdict(call)),
  );
  const source = `Started by ${STARTED[origin] ?? origin}${channel === "terminal" ? "" : `, on ${channel}`}.${approval ? ` Approval ${approval}.` : ""}`;
  return h(
    "li",
    h("details.call", { "data-key": id }, summary, argumentList(args), h("pre", result), h("p.muted", source)),
  );
}

export function activity() {
  let wanted = PAGE;

  const load = async () => ({ calls: await getMany("/activity", wanted, "id"), wanted });

  function draw({ calls }) {
    const days = [...Map.groupBy(calls, (call) => day(call.time))].map(([name, those]) =>
      group(name, those.map(entry)),
    );
    const more =
      calls.length >= wanted &&
      h("button.link.earlier", { onclick: () => ((wanted += PAGE), view.refresh()) }, "Show older");
    return [days.length ? days : empty("Melian has not used a tool yet."), more];
  }

  const view = screen({
    title: () => "Activity",
    about: "Everything that Melian has done, and what allowed it.",
    load,
    draw,
  });
  return view;
}
