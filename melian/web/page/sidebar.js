import { at, newId, signOut } from "./api.js";
import { movingRows } from "./clicks.js";
import { h, put } from "./dom.js";
import { budgetLeft, day } from "./format.js";
import { icon, iconButton, logo } from "./icons.js";
import { live, refresh } from "./live.js";

export const unread = new Set();

const conversations = h("nav.conversations", { "aria-label": "Conversations" });
const places = h("nav.places", { "aria-label": "Views" });
const budget = h("a.budget", { href: "#/usage" });

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("melian-theme", (dataset.theme = wanted === system ? "" : wanted));
}

const notify = iconButton("bell", "Notify me of reminders", () => Notification.requestPermission().then(drawSidebar));

export const sidebar = h(
  "aside.sidebar",
  h(
    "header",
    logo(),
    h("strong", "Melian"),
    notify,
    iconButton("theme", "Light or dark", switchTheme),
    iconButton("leave", "Sign out", signOut),
  ),
  h("button.new", { onclick: () => (location.hash = `#/chat/web-${newId()}`) }, icon("plus"), "New conversation"),
  conversations,
  places,
  budget,
);

function link(href, ...children) {
  return h("a", { href, "aria-current": href === location.hash && "page" }, children);
}

function conversationLinks() {
  const main = live.conversations.find((each) => each.id === "main");
  const others = live.conversations.filter((each) => each !== main);
  const row = ({ id, title, channel }) =>
    link(
      at`#/chat/${id}`,
      h("span.text", title),
      channel !== "terminal" && h("small", channel),
      unread.has(id) && h("i.dot", { role: "img", "aria-label": "unread" }),
    );
  const more = () => ((live.conversationsWanted += 50), refresh());
  return [
    row({ id: "main", title: "Main conversation", channel: "terminal" }),
    others.map((each, place) => [
      (!place || day(each.time) !== day(others[place - 1].time)) && h("h2", day(each.time)),
      row(each),
    ]),
    live.conversations.length >= live.conversationsWanted && h("button.link", { onclick: more }, "Show older"),
  ];
}

export function drawSidebar() {
  notify.hidden = window.Notification?.permission !== "default";
  movingRows(() => put(conversations, conversationLinks()));
  put(
    places,
    live.views.map((view) => link(at`#/view/${view.plugin}`, icon(view.icon || "view"), view.title)),
    ["Memory", "Approvals", "Activity", "Usage", "Plugins"].map((name) =>
      link(`#/${name.toLowerCase()}`, icon(name === "Approvals" ? "shield" : name.toLowerCase()), name),
    ),
  );
  if (live.status) {
    const { text, share } = budgetLeft(live.status);
    put(budget, h("span", h("b", text), " left today"), h("progress", { value: share, "aria-label": "Budget left" }));
    budget.classList.toggle("low", share < 0.15);
  }
}
