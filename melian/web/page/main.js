// Signs in, draws the frame, and shows the screen that the address names.

import { at, signedIn, signIn } from "./api.js";
import { chat } from "./chat/chat.js";
import { guardClicks } from "./clicks.js";
import { attempt, toast, toasts } from "./dialogs.js";
import { h, put } from "./dom.js";
import { focusContent, keepFocus } from "./focus.js";
import { count } from "./format.js";
import { icon, iconButton } from "./icons.js";
import { live, refresh, watch } from "./live.js";
import { drawSidebar, sidebar, unread } from "./sidebar.js";
import { signInScreen } from "./signin.js";
import { activity } from "./views/activity.js";
import { approvals } from "./views/approvals.js";
import { memory } from "./views/memory.js";
import { pluginView } from "./views/plugin-view.js";
import { plugins } from "./views/plugins.js";
import { usage } from "./views/usage.js";

// Each takes the rest of the address and a signal for when it is left. It returns {element, title(), refresh()}.
const SCREENS = new Map(Object.entries({ chat, view: pluginView, approvals, memory, activity, usage, plugins }));

const main = h("main", { tabindex: -1 });
const title = h("span.title");
const waiting = h("a.tag.warning", { href: "#/approvals" });
const offline = h("span.tag.bad", { role: "status", hidden: true }, "Reconnecting…");
const menu = iconButton("menu", "Menu", () => showMenu(true));
let screen, conversation;
let leaving = new AbortController();

function showMenu(open) {
  document.body.classList.toggle("menu-open", open);
  menu.setAttribute("aria-expanded", open);
  if (open) sidebar.querySelector(".new").focus();
}

function draw() {
  const asked = live.approvals.length;
  title.textContent = screen.title();
  document.title = `${asked + unread.size ? `(${asked + unread.size}) ` : ""}${screen.title()} · Melian`;
  put(waiting, icon("shield"), `${count(asked, "question")} waiting`).hidden = !asked;
  drawSidebar();
}

const update = attempt(() => live.connected && screen.refresh());

function route() {
  if (location.hash.startsWith("#code=")) return location.reload();
  const [, name, rest = ""] = location.hash.match(/^#\/(\w+)(?:\/((?:[^%]|%[\da-f]{2})+))?$/i) ?? [];
  if (!SCREENS.has(name) || (name === "chat" && !rest)) return location.replace("#/chat/main");
  leaving.abort();
  leaving = new AbortController();
  conversation = name === "chat" ? decodeURIComponent(rest) : null;
  unread.delete(conversation);
  screen = SCREENS.get(name)(decodeURIComponent(rest), leaving.signal);
  put(main, screen.element).dataset.screen = name;
  showMenu(false);
  draw();
  focusContent();
  update();
}

function onDelivery({ detail }) {
  const said = detail.chunks
    .map((chunk) => chunk.content ?? chunk.preview ?? chunk.message ?? "")
    .join(" ")
    .trim();
  if (document.hidden && window.Notification?.permission === "granted") new Notification("Melian", { body: said });
  const note = (href) => toast(h("a", { href }, said.slice(0, 300)), { stays: true });
  if (!detail.asked && detail.chunks.some((chunk) => chunk.type === "approval")) return note("#/approvals");
  if (detail.conversation === conversation) return;
  unread.add(detail.conversation);
  if (!detail.asked) note(at`#/chat/${detail.conversation}`);
}

async function start() {
  document.documentElement.dataset.theme = localStorage.getItem("melian-theme") ?? "";
  guardClicks();
  keepFocus();
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (code) {
    history.replaceState(null, "", "/#/chat/main");
    await signIn(code).catch(() => {});
  }
  if (!signedIn()) {
    addEventListener("hashchange", () => location.reload());
    return put(document.body, signInScreen(code && "That link has been used or has expired."));
  }
  put(
    document.body,
    h("button.skip", { onclick: () => (main.querySelector("textarea") ?? main).focus() }, "Skip to the content"),
    sidebar,
    h("div.scrim", { onclick: () => showMenu(false) }),
    h("div.stage", h("header.bar", menu, title, offline, waiting), main),
    toasts,
  );
  live.addEventListener("change", () => screen && (draw(), update()));
  live.addEventListener("connection", () => (offline.hidden = live.connected));
  live.addEventListener("delivery", onDelivery);
  sidebar.addEventListener("click", ({ target }) => target.closest("a") && showMenu(false));
  addEventListener(
    "keydown",
    ({ key }) => key === "Escape" && document.body.matches(".menu-open") && (showMenu(false), menu.focus()),
  );
  await refresh();
  addEventListener("hashchange", route);
  document.addEventListener("visibilitychange", watch);
  route();
  watch();
}

start();
