// Building elements. A string is always a text node here, and `link` is the only way to another site.

/** `el("p.note", {title: "…"}, "text", child)`. The attributes are optional, and `onclick` and its like listen. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (value !== undefined && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replace a node's children. Lists are flattened, and what is false or empty is left out. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const byId = (id) => document.getElementById(id);

export function webAddress(text) {
  try {
    const url = new URL(text);
    return ["http:", "https:"].includes(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

/** A link that opens in a new tab, or only its label if the address is not HTTP(S). */
export function link(address, ...label) {
  const url = webAddress(address);
  return url ? el("a", { href: url.href, target: "_blank", rel: "noreferrer" }, label) : el("span", label);
}

/** One of our own sentences, in which backticks mark code. */
export const withCode = (text = "") => text.split("`").map((part, at) => (at % 2 ? el("code", part) : part));

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export function duration(ms) {
  return ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

let groups = 0;

/** Radio buttons in a row. `choices` are pairs of a value and its label. */
export function segments(label, choices, chosen, choose) {
  const name = `segments-${++groups}`;
  const radio = (value) =>
    el("input", { type: "radio", name, checked: value === chosen, onchange: () => choose(value) });
  return el(
    "div.segments",
    { role: "radiogroup", "aria-label": label },
    choices.map(([value, text]) => el("label", radio(value), el("span", text))),
  );
}

export function copyButton(source) {
  const button = el("button.quiet", { type: "button", onclick: copy }, "Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source); // there is no clipboard over plain HTTP, except on localhost
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }
  return button;
}
