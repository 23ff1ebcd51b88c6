// The state of the search engines and the ranking models, as /health tells it.

import { el, withCode } from "./dom.js";

const TONES = {
  ok: "good",
  loaded: "good",
  degraded: "wary",
  resting: "wary",
  downloading: "wary",
  failing: "bad",
  failed: "bad",
};

export function healthView(health) {
  if (!health) return el("p.note", "The server does not answer.");
  if (!health.sources) return el("p.note", "Shown to callers that the server accepts.");
  return [
    el("ul.states", health.sources.map(source), Object.entries(health.models).map(model)),
    el("p.note", withCode(`Lagotto ${health.version}. \`lagotto doctor\` checks every part.`)),
  ];
}

function source({ name, state, reason, retry_in: wait, engines = [] }) {
  const words = state === "unknown" ? "not asked yet" : wait ? `${state} for ${Math.ceil(wait)} s` : state;
  const asked = engines.filter((engine) => engine.state !== "unknown");
  return row(name, TONES[state], words, reason, asked.length > 0 && el("ul", asked.map(source)));
}

function model([name, words]) {
  const [, state, reason] = words.match(/^([^:]*):? ?(.*)/s);
  return state === "failed" ? row(name, "bad", state, reason) : row(name, TONES[state], words);
}

function row(name, tone = "idle", words, reason, more) {
  return el(
    "li",
    el(`div.state.${tone}`, el("span", name), el("b", words)),
    reason && el("p.note", withCode(reason)),
    more,
  );
}
