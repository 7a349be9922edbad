import { h } from "../dom.js";
import { screen } from "./parts.js";

export const nowhere = () =>
  screen({
    title: () => "Not found",
    about: "Melian has no page at that address. It may be mistyped or cut short.",
    load: async () => ({}),
    draw: () => h("a", { href: "#/chat/main" }, "Go to the main conversation"),
  });
