// An operation's form: its required field, the common options, and the rest folded away.

import { controlFor } from "./controls.js";
import { el, withCode } from "./dom.js";

export class Form {
  #controls;
  #always;
  #submit;
  #cancel;

  constructor(spec, endpoint, { name, common, always = {} }, { onchange, onrun, oncancel }) {
    const fields = spec.takes(endpoint).filter((field) => !(field.name in always));
    const controls = fields.map((field) => ({ field, ...controlFor(spec, field, labelOf(field.name)) }));
    const main = controls.find(({ field }) => field.required);
    const shown = common.map((wanted) => controls.find(({ field }) => field.name === wanted));
    const folded = controls.filter((control) => control !== main && !shown.includes(control));
    folded.sort((a, b) => a.node.matches(".toggle") - b.node.matches(".toggle"));
    for (const { field, node } of shown) if (node.type === "text") node.placeholder = promptOf(field);
    const tally = el("span.tally");
    const more = el(
      "details.more",
      el("summary", "More options", tally),
      el("div.options", folded.map(option)),
    );

    this.#controls = [main, ...shown, ...folded];
    this.#always = always;
    this.#submit = el("button.run", labelOf(name));
    this.#cancel = el("button.cancel", { type: "button", hidden: true, onclick: oncancel }, "Cancel");
    this.subject = main.node;
    this.subject.placeholder = promptOf(main.field);
    this.node = el(
      "form.request",
      { autocomplete: "off" },
      el("div.subject", this.subject, this.#cancel, this.#submit),
      el("div.common", shown.map(option)),
      more,
    );

    const changed = () => {
      tally.textContent = folded.filter((control) => control.read() !== undefined).length || "";
      onchange();
    };
    this.node.addEventListener("input", changed);
    this.node.addEventListener("change", changed);
    this.node.addEventListener("invalid", ({ target }) => (more.open ||= more.contains(target)), true);
    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      onrun();
    });
    this.node.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
      if (event.target !== this.subject && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.node.requestSubmit();
    });
  }

  /** The request's body: only what differs from the server's defaults. */
  read() {
    const values = this.#controls.map(({ field, read }) => [field.name, read()]);
    return { ...Object.fromEntries(values.filter(([, value]) => value !== undefined)), ...this.#always };
  }

  /** The same, with `example` standing in for a subject that is still blank. */
  preview(example) {
    const { name } = this.subject;
    return { [name]: this.subject.type === "textarea" ? [example] : example, ...this.read() };
  }

  set busy(busy) {
    if (document.activeElement === this.#cancel) this.#submit.focus();
    this.#cancel.hidden = !busy;
  }
}

export function labelOf(name) {
  const words = name.replaceAll("_", " ").replace(/\burl/, "URL");
  return words[0].toUpperCase() + words.slice(1);
}

const promptOf = ({ description }) => description.replace(/\.$/, "");

function option({ field, node }) {
  const hint = el("small", withCode(field.description));
  const tag = node.matches(".segments") ? "div" : "label";
  return el(`${tag}.option`, { title: hint.textContent }, el("span.name", labelOf(field.name)), node, hint);
}
