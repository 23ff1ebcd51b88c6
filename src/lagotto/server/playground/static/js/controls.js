// One control for each kind of field. `read()` gives the value to send, or undefined to leave it out.

import { el, segments } from "./dom.js";

export function controlFor(spec, field, label) {
  const shapes = spec.shapes(field.schema).filter((shape) => shape.type !== "null");
  const [shape] = shapes;
  const choices = shapes.flatMap((each) => each.enum ?? []);
  const named = { "aria-label": label, name: field.name, required: field.required };
  if (choices.length) return choice(field, label, choices, shape.type === "boolean" ? "off" : "any");
  if (shape.type === "boolean")
    return field.fallback == null ? choice(field, label, [true, false], "auto") : toggle(field, named);
  if (shape.type === "integer" || shape.type === "number") return number(field, named, shape);
  if (shape.type === "object") return object(named);
  if (shape.type === "array") return spec.fields(shape.items).length ? files(named) : list(named);
  return text(named, shape);
}

function choice(field, label, values, unset) {
  const words = (value) => (value === true ? "on" : value === false ? "off" : value);
  const choices = values.map((value) => [value, words(value)]);
  const fallback = field.fallback ?? undefined;
  if (fallback === undefined) choices.unshift([undefined, unset]);
  let chosen = fallback;
  return {
    node: segments(label, choices, chosen, (value) => (chosen = value)),
    read: () => (chosen === fallback ? undefined : chosen),
  };
}

function toggle(field, named) {
  const node = el("input.toggle", { ...named, type: "checkbox", checked: field.fallback });
  return { node, read: () => (node.checked === field.fallback ? undefined : node.checked) };
}

function number(field, named, shape) {
  const step = shape.type === "integer" ? 1 : "any";
  const node = el("input", {
    ...named,
    type: "number",
    step,
    min: shape.minimum,
    placeholder: field.fallback ?? "",
  });
  return { node, read: () => (node.value ? node.valueAsNumber : undefined) };
}

function text(named, shape) {
  const node = el("input", { ...named, type: shape.format === "date" ? "date" : "text" });
  return { node, read: () => node.value.trim() || undefined };
}

function list(named) {
  const node = el("textarea", { ...named, rows: 1, placeholder: "One on each line", spellcheck: "false" });
  const read = () => {
    // A comma may be part of a regex or an address, so it parts only addresses pasted in a row.
    const items = node.value
      .split(/\n|,?\s(?=https?:\/\/)/)
      .map((item) => item.trim())
      .filter(Boolean);
    return items.length ? items : undefined;
  };
  return { node, read };
}

function object(named) {
  const node = el("textarea", { ...named, rows: 1, placeholder: "JSON", spellcheck: "false" });
  const read = () => {
    node.setCustomValidity("");
    try {
      return node.value.trim() ? JSON.parse(node.value) : undefined;
    } catch (error) {
      node.setCustomValidity(`This is not JSON: ${error.message}`);
    }
  };
  return { node, read };
}

function files(named) {
  let chosen = [];
  const node = el("input", { ...named, type: "file", multiple: true, onchange: load });
  async function load() {
    node.setCustomValidity("The files are still being read, or could not be.");
    chosen = await Promise.all(
      [...node.files].map(async (file) => ({ name: file.name, data: await base64(file) })),
    );
    node.setCustomValidity("");
    node.form.dispatchEvent(new Event("input"));
  }
  return { node, read: () => (chosen.length ? chosen : undefined) };
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}
