// The API reference, drawn from the OpenAPI document.

import { baseUrl, json } from "./api.js";
import { tinted } from "./code.js";
import { byId, copyButton, el, fill, withCode } from "./dom.js";
import { OPERATIONS } from "./operations.js";
import { Spec } from "./schema.js";
import { LANGUAGES } from "./snippets.js";
import { errorNotice } from "./views/notices.js";

const LIMITS = {
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  maxItems: "items at most:",
};

const isError = ([status]) => status >= 400;
const anchorOf = ({ method, path }) =>
  `${method}${path}`.toLowerCase().replace(/\W+/g, "-").replace(/-$/, "");
const signature = ({ method, path }) => [
  el(`span.method.${method.toLowerCase()}`, method),
  " ",
  el("span", path),
];

function endpointView(spec, endpoint, needsKey) {
  const operation = OPERATIONS.find(({ name }) => endpoint.path === `/${name}`);
  const fields = spec.takes(endpoint).sort((a, b) => b.required - a.required);
  return el(
    "section.endpoint",
    { id: anchorOf(endpoint) },
    el(
      "header",
      el("h2", signature(endpoint)),
      operation && el("a", { href: `./#${operation.name}` }, "Try it"),
    ),
    el("p.lead", withCode(endpoint.summary)),
    operation && example(spec, operation, fields[0], needsKey),
    el("h3", endpoint.requestBody ? "Body" : "Parameters"),
    fieldList(spec, fields, "request"),
    Object.entries(endpoint.responses)
      .filter((entry) => !isError(entry))
      .map(([status, response]) => responseView(spec, status, response)),
  );
}

function example(spec, { name, examples: [text] }, subject, needsKey) {
  const body = { [subject.name]: spec.shapes(subject.schema)[0].type === "array" ? [text] : text };
  const code = el("pre.snippet", { tabindex: 0 }, tinted(LANGUAGES.curl({ baseUrl, name, body, needsKey })));
  return el("div.example", copyButton(code), code);
}

function responseView(spec, status, { description, content }) {
  const shapes = spec.shapes(content["application/json"].schema);
  const isList = shapes.some((shape) => shape.items);
  return [
    el("h3", `Response ${status}`),
    el(
      "p.note",
      withCode(description),
      " As ",
      Object.keys(content).join(" or "),
      isList ? ", a list of these." : ".",
    ),
    shapes.map((shape) => fieldList(spec, spec.fields(shape.items ?? shape), "response")),
  ];
}

function fieldList(spec, fields, side) {
  return el(
    "dl.fields.card",
    fields.map((field) => fieldView(spec, field, side)),
  );
}

function fieldView(spec, { name, required, schema, description, fallback }, side) {
  const shapes = spec.shapes(schema).filter((shape) => side === "response" || shape.type !== "null");
  const facts = [
    side === "request" ? required && el("b.required", "required") : !required && "not always present",
    String(fallback ?? "") && ["default ", el("code", JSON.stringify(fallback))],
    ...Object.entries(LIMITS).map(([key, words]) => key in shapes[0] && `${words} ${shapes[0][key]}`),
  ];
  const inner = shapes
    .flatMap((shape) => (shape.items ? spec.shapes(shape.items) : shape))
    .flatMap((shape) => spec.fields(shape));
  return el(
    "div.field",
    el("dt", name),
    el(
      "dd",
      el(
        "p.facts",
        el("span.type", typeOf(spec, shapes)),
        facts.filter(Boolean).map((fact) => el("span", fact)),
      ),
      description && el("p", withCode(description)),
      inner.length > 0 &&
        el(
          "details",
          { open: name === "results" },
          el("summary", "Its fields"),
          fieldList(spec, inner, side),
        ),
    ),
  );
}

function typeOf(spec, shapes) {
  const words = (shape) => {
    if (shape.enum || "const" in shape)
      return (shape.enum ?? [shape.const]).map((value) => JSON.stringify(value));
    return shape.items
      ? `list of ${typeOf(spec, spec.shapes(shape.items))}`
      : (shape.format ?? shape.type ?? "any");
  };
  return shapes.flatMap(words).join(" | ");
}

function errorsView(spec) {
  const errors = new Map(
    spec.endpoints.flatMap(({ responses }) => Object.entries(responses).filter(isError)),
  );
  const [{ content }] = errors.values();
  const row = ([status, { description }]) => el("div.field", el("dt", status), el("dd", description));
  return el(
    "section.endpoint",
    { id: "errors" },
    el("header", el("h2", "Errors")),
    el("p.lead", "Every error has the same body, whose message names the cause."),
    el("dl.fields.card", [...errors].map(row)),
    el("h3", "Body"),
    fieldList(spec, spec.fields(content["application/json"].schema), "response"),
  );
}

async function start() {
  const [described, health] = await Promise.all([json("/openapi.json"), json("/health")]);
  const spec = new Spec(described);
  fill(
    byId("contents"),
    spec.endpoints.map((endpoint) => el("a", { href: `#${anchorOf(endpoint)}` }, signature(endpoint))),
    el("a", { href: "#errors" }, "Errors"),
  );
  fill(
    byId("endpoints"),
    spec.endpoints.map((endpoint) => endpointView(spec, endpoint, health.needs_key)),
    errorsView(spec),
  );
  if (location.hash) byId(location.hash.slice(1))?.scrollIntoView();
}

start().catch((error) => fill(byId("endpoints"), errorNotice(error)));
