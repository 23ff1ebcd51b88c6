// One operation's form, the request under way, and what came of the last one.

import { ApiError, call } from "./api.js";
import { tinted } from "./code.js";
import { copyButton, el, fill, segments } from "./dom.js";
import { Form } from "./form.js";
import { serverTiming } from "./timing.js";
import { errorNotice, notice, problems } from "./views/notices.js";

const MAX_TINTED = 300_000;

export class Bench {
  #status = el("h2", { "aria-live": "polite" });
  #tools = el("div.toolbar");
  #body = el("div");
  #running;
  #listeners;

  node = el("div", el("header.verdict", this.#status, this.#tools), this.#body);
  timing;

  /** `onchange` is called when the request or its timing changes, and `onend` with any error that it ends in. */
  constructor(spec, endpoint, operation, listeners) {
    this.operation = operation;
    this.#listeners = listeners;
    this.form = new Form(spec, endpoint, operation, {
      onchange: listeners.onchange,
      onrun: () => this.#run(),
      oncancel: () => this.cancel(),
    });
    fill(this.#body, this.#welcome(endpoint.summary));
  }

  cancel() {
    this.#running?.abort();
  }

  async #run() {
    this.cancel();
    const running = (this.#running = new AbortController());
    const live = el("div");
    this.#show({ status: "On the scent…", view: [el("div.sniffing"), live] }, { busy: true });
    let outcome, failure;
    try {
      outcome = await this.#ask(this.form.read(), running.signal, live);
    } catch (error) {
      failure = error instanceof ApiError ? error : new ApiError(`The reply broke off: ${error.message}`);
      outcome = { status: "Failed", view: [errorNotice(failure), live] };
    }
    if (this.#running !== running) return; // a newer request has the page
    if (running.signal.aborted) {
      const goesOn = this.operation.follow && notice("wary", "A job that has begun still runs to its end.");
      outcome = { status: "Cancelled", view: [goesOn, live] };
    }
    this.#running = undefined;
    this.#show(outcome);
    // Open options can push the outcome below the screen.
    if (this.#status.getBoundingClientRect().bottom > innerHeight)
      this.#status.scrollIntoView({ block: "end" });
    this.#listeners.onend(failure);
  }

  async #ask(request, signal, live) {
    const { name, show, follow } = this.operation;
    const response = await call(`/${name}`, request, signal);
    if (follow) return follow(response, live);
    const reply = await response.json();
    return { reply, timing: serverTiming(response), ...(await show(reply, request)) };
  }

  #show({ status, view, reply, timing }, { busy = false } = {}) {
    const showView = () => fill(this.#body, reply && problems(reply), view);
    const showJson = () => {
      const text = JSON.stringify(reply, null, 2);
      const code = el("pre.json", text.length > MAX_TINTED ? text : tinted(text));
      fill(this.#body, el("div.card.response", copyButton(code), code));
    };
    const views = [
      [showView, "Results"],
      [showJson, "JSON"],
    ];
    this.#status.textContent = status;
    this.#body.setAttribute("aria-busy", busy);
    this.form.busy = busy;
    this.timing = timing;
    fill(this.#tools, reply && segments("View", views, showView, (draw) => draw()));
    showView();
    this.#listeners.onchange();
  }

  #welcome(summary) {
    const tryIt = (example) => () => {
      this.form.subject.value = example;
      this.form.subject.focus();
      this.form.node.requestSubmit();
    };
    return el(
      "div.welcome",
      el(
        "div.art",
        ["dog", "trail"].map((name) => el("img", { src: `playground/art/${name}.svg`, alt: "" })),
      ),
      el("h2", this.operation.motto),
      el("p", summary),
      el(
        "div.examples",
        this.operation.examples.map((text) => el("button", { onclick: tryIt(text) }, text)),
      ),
    );
  }
}
