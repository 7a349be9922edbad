// What the owner has written in a conversation and the daemon has yet to take. It outlives a reload.

import { at, newId, request } from "../api.js";

const drafts = new Map();

/** One for each conversation, since an upload or a send may end after its screen was left and opened again. */
export const draftOf = (conversation) =>
  drafts.get(conversation) ?? drafts.set(conversation, new Draft(conversation)).get(conversation);

const paths = (files) => files.map((file) => file.path).join("\n");

class Draft {
  text = "";
  files = [];
  /** Messages that may or may not have arrived. One that is `back` is in the box again. */
  unsure = [];
  onchange = () => {};
  #key;

  constructor(conversation) {
    this.#key = `melian-draft:${conversation}`;
    Object.assign(this, JSON.parse(sessionStorage.getItem(this.#key)));
    for (const message of this.unsure) this.comeBack(message);
  }

  get ready() {
    return this.files.every((file) => file.path) && Boolean(this.text.trim() || this.files.length);
  }

  change(changes) {
    const { text, files, unsure } = Object.assign(this, changes);
    sessionStorage.setItem(this.#key, JSON.stringify({ text, files: files.filter((file) => file.path), unsure }));
    this.onchange();
  }

  async upload(body) {
    const file = { name: body.name };
    this.change({ files: [...this.files, file] });
    try {
      Object.assign(file, await (await request(at`/files?name=${body.name}`, { method: "POST", body })).json());
    } finally {
      file.path ? this.change() : this.remove(file);
    }
  }

  remove(file) {
    this.change({ files: this.files.filter((other) => other !== file) });
  }

  /** Empties the box. A message that is sent again keeps its id, so the daemon runs it once. */
  take() {
    const [text, files] = [this.text.trim(), this.files];
    const again = this.unsure.find((each) => each.back && each.text === text && paths(each.files) === paths(files));
    const message = { id: again?.id ?? newId(), text, files };
    this.change({ text: "", files: [], unsure: [...this.unsure.filter((each) => !each.back), message] });
    return message;
  }

  comeBack(message) {
    if (message.back || !this.unsure.includes(message)) return;
    message.back = true;
    this.change({ text: [message.text, this.text].filter(Boolean).join("\n"), files: [...message.files, ...this.files] });
  }

  /** The daemon has these. Each leaves the box again, unless the owner has since changed its words. */
  arrived(ids) {
    for (const message of this.unsure.filter(({ id }) => ids.includes(id))) {
      if (message.back && (!message.text || `${this.text}\n`.startsWith(`${message.text}\n`))) {
        this.text = this.text.slice(message.text.length).replace(/^\n/, "");
        this.files = this.files.filter((file) => !message.files.some(({ path }) => path === file.path));
      }
      this.change({ unsure: this.unsure.filter((each) => each !== message) });
    }
  }
}
