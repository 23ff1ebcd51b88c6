// The bar of where the time went.

import { duration, el } from "./dom.js";

const STAGES = {
  engine: "Asking engines",
  fetch: "Fetching",
  read: "Reading",
  render: "Running scripts",
  rank: "Ranking",
  answer: "Answering",
};

/** The timing that a response's Server-Timing header tells. */
export function serverTiming(response) {
  const entries = (response.headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  const { total, ...times } = Object.fromEntries([...entries].map(([, name, ms]) => [name, Number(ms)]));
  if (total === undefined) return undefined;
  const stages = Object.entries(STAGES)
    .filter(([name]) => name in times)
    .map(([name, label]) => ({ name, label, ms: times[name] }));
  const note = stages.length
    ? "Pages go side by side, so each stage shows its longest step."
    : "No stage ran, as when the cache has the reply.";
  return { total, stages, note };
}

export function timingView(timing) {
  if (!timing) return [el("div.bar"), el("p.note", "Run a request to see its stages.")];
  const { total, note } = timing;
  const rest = total - timing.stages.reduce((sum, stage) => sum + stage.ms, 0);
  const stages = [
    ...timing.stages,
    ...(rest > total / 100 ? [{ name: "rest", label: "The rest", ms: rest }] : []),
  ];
  const tint = (stage) => ({ "--tint": `var(--${stage.name})`, "--share": (100 * stage.ms) / total });
  return [
    el("p.total", duration(total)),
    el(
      "div.bar",
      stages.map((stage) => el("span", { style: tint(stage), title: stage.label })),
    ),
    el(
      "ul.legend",
      stages.map((stage) => el("li", { style: tint(stage) }, stage.label, el("b", duration(stage.ms)))),
    ),
    el("p.note", note),
  ];
}
