// How every failure is put to the owner.

import { h, put } from "./dom.js";

const OWN_FAULT = "The page could not do that. Reload it and try again.";

/** The daemon's words have their commands in backticks. */
export const worded = (text) => text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));

/** A plain Error is worded for the owner. The browser's own kinds are worded for a developer, so they go to the console. */
export function inWords(error) {
  if (error.constructor === Error) return error.message;
  console.error(error);
  return OWN_FAULT;
}

/** For a reply that is not drawn as a turn. */
export function throwAnyFailure(chunks) {
  const failure = chunks.find((chunk) => chunk.type === "error" || chunk.ok === false || chunk.failed);
  if (failure) throw new Error(failure.message ?? failure.result.slice(0, 600));
}

export const problem = (text = "") => h("p.problem", { role: "alert" }, worded(text));
export const showProblem = (element, error) => put(element, worded(inWords(error)));
