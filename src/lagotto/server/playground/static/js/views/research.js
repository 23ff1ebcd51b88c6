// Research: its steps as they happen, and then the report.

import { ApiError, events } from "../api.js";
import { tinted } from "../code.js";
import { count, duration, el, fill, link } from "../dom.js";
import { rendered } from "../markdown.js";
import { fold, sideBySide } from "./document.js";

const STAGES = {
  Planning: { name: "read", label: "Planning" },
  WebSearch: { name: "engine", label: "Searching" },
  ResearchSubtopic: { name: "rank", label: "Looking for gaps" },
  Generating: { name: "answer", label: "Writing" },
};

class Steps {
  #steps = new Map();
  #spent = new Map();
  #began = performance.now();
  #changed = this.#began;
  #stage;

  node = el("ol.steps.card", { "aria-live": "polite" });

  add(event) {
    const now = performance.now();
    if (this.#stage) this.#spent.set(this.#stage, (this.#spent.get(this.#stage) ?? 0) + now - this.#changed);
    this.#changed = now;
    for (const tool of event[event.type]) {
      if (event.type === "tool_call") this.#begin(tool);
      else this.#end(tool);
    }
  }

  get timing() {
    const stages = [...this.#spent].map(([stage, ms]) => ({ ...stage, ms }));
    return {
      total: performance.now() - this.#began,
      stages,
      note: "Timed in this page, as the steps arrived.",
    };
  }

  #begin({ id, name, arguments: text, queries = [], parent_tool_call_id: parent }) {
    const title = el("p", text);
    const node = el(
      parent ? "li.step.inner" : "li.step",
      title,
      el(
        "div.queries",
        queries.map((query) => el("q", query)),
      ),
    );
    this.#stage = STAGES[name];
    this.#steps.set(id, { node, title, began: this.#changed });
    this.node.append(node);
  }

  #end({ id, arguments: text, sources = [] }) {
    this.#stage = undefined;
    if (!this.#steps.has(id)) return;
    const { node, title, began } = this.#steps.get(id);
    node.classList.add("done");
    fill(title, text, el("time", duration(this.#changed - began)));
    if (sources.length) node.append(fold("details.extra", "Sources", () => sourceList(sources)));
  }
}

/** Shows the steps in `live`, and resolves to the outcome. */
export async function followResearch(response, live) {
  const steps = new Steps();
  const reply = { content: "" };
  fill(live, steps.node);
  for await (const { id, error, choices } of events(response)) {
    if (error) throw new ApiError(error);
    const { tool_calls: event, content, sources, warnings } = choices[0].delta;
    if (event) steps.add(event);
    if (content) reply.content = typeof content === "string" ? reply.content + content : content;
    if (sources) Object.assign(reply, { sources, warnings, request_id: id });
  }
  if (!reply.sources) throw new ApiError("The stream ended before the report did.");
  const { timing } = steps;
  return {
    reply,
    timing,
    status: `A report from ${count(reply.sources.length, "source")}`,
    view: [live, await report(reply)],
  };
}

async function report({ content, sources }) {
  if (typeof content !== "string") {
    return el(
      "article.report.card",
      el("pre.json", tinted(JSON.stringify(content, null, 2))),
      sourceList(sources),
    );
  }
  const raw = fold("details.extra", "Markdown", () => sideBySide(content, { markdown: false }));
  return el("article.report.card", await rendered([content]), raw);
}

const sourceList = (sources) =>
  el(
    "ol.sources",
    sources.map(({ url, title }) => el("li", link(url, title || url))),
  );
