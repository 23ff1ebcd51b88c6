// The playground's page: a bench for each operation, the key, and the panels at the side.

import { baseUrl, hasKey, json, useKey } from "./api.js";
import { Bench } from "./bench.js";
import { codePanel } from "./code.js";
import { byId, el, fill } from "./dom.js";
import { labelOf } from "./form.js";
import { healthView } from "./health.js";
import { OPERATIONS } from "./operations.js";
import { Spec } from "./schema.js";
import { timingView } from "./timing.js";
import { errorNotice } from "./views/notices.js";

const HEALTH_EVERY_MS = 10_000;

const showCode = codePanel(byId("code"));
let benches = [];
let bench;
let needsKey = false;

function showBench() {
  bench = benches.find(({ operation }) => location.hash === `#${operation.name}`) ?? benches[0];
  for (const tab of byId("operations").children) {
    tab.ariaCurrent = tab.hash === `#${bench.operation.name}` ? "page" : null;
  }
  fill(byId("request"), bench.form.node);
  fill(byId("outcome"), bench.node);
  showSide();
  // On a phone, the keyboard would cover the results.
  if (!matchMedia("(pointer: coarse)").matches) bench.form.subject.focus({ preventScroll: true });
}

function showSide() {
  const { name, examples } = bench.operation;
  showCode({ baseUrl, name, needsKey, body: bench.form.preview(examples[0]) });
  fill(byId("timing"), timingView(bench.timing));
}

/** Resolves to whether the server still wants a key. */
async function checkHealth() {
  const health = await json("/health").catch(() => null);
  fill(byId("health"), healthView(health));
  if (!health) return false;
  if (needsKey !== health.needs_key) {
    needsKey = health.needs_key;
    showSide();
  }
  const wanted = needsKey && !health.sources;
  byId("key").hidden = !wanted;
  byId("forget").hidden = wanted || !hasKey();
  const state = hasKey()
    ? "The server does not accept that key."
    : "This server needs one: from API_KEYS, “lagotto keys”, or its console at start-up.";
  if (byId("key-state").textContent !== state) fill(byId("key-state"), state);
  return wanted;
}

async function askForKeyIfWanted() {
  if (await checkHealth()) byId("key-value").focus();
}

async function start() {
  const spec = new Spec(await json("/openapi.json"));
  const onend = (error) => (error?.status === 401 ? askForKeyIfWanted() : checkHealth());
  benches = OPERATIONS.flatMap((operation) => {
    const endpoint = spec.endpoints.find(({ path }) => path === `/${operation.name}`);
    return endpoint ? new Bench(spec, endpoint, operation, { onchange: showSide, onend }) : [];
  });
  fill(
    byId("operations"),
    benches.map(({ operation: { name } }) => el("a", { href: `#${name}` }, labelOf(name))),
  );
  showBench();

  addEventListener("hashchange", showBench);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) bench.cancel();
  });
  byId("key").addEventListener("submit", async (event) => {
    event.preventDefault();
    useKey(byId("key-value").value.trim());
    event.target.reset();
    if (!(await checkHealth())) bench.form.subject.focus();
  });
  byId("forget").addEventListener("click", () => {
    useKey("");
    askForKeyIfWanted();
  });
  setInterval(() => document.hidden || checkHealth(), HEALTH_EVERY_MS);
  await askForKeyIfWanted();
}

start().catch((error) => fill(byId("outcome"), errorNotice(error)));
