// Markdown as elements. The server parses it, and only the tags listed here can come of it.

import { json } from "./api.js";
import { el, link } from "./dom.js";

const TAGS = new Set("p blockquote ul ol li em strong s table thead tbody tr th td".split(" "));
const MAX_DEPTH = 40;

/** An element for each text. Where parsing fails, the text is shown as it is. */
export async function rendered(texts) {
  const parsed = texts.length ? await json("/playground/markdown", { texts }).catch(() => []) : [];
  return texts.map((text, at) =>
    parsed[at] ? build(parsed[at]) : el("div.prose.plain", { dir: "auto" }, text),
  );
}

function build(tokens) {
  const open = [el("div.prose", { dir: "auto" })];
  for (const token of tokens) {
    const parent = open.at(-1);
    if (token.type.endsWith("_close")) open.pop();
    else if (!token.type.endsWith("_open")) parent.append(leaf(token));
    else open.push(open.length > MAX_DEPTH ? parent : parent.appendChild(branch(token)));
  }
  return open[0];
}

function branch({ tag, href, start }) {
  if (tag === "a") return link(href);
  // A page's headings go below the playground's own in the outline.
  if (/^h\d$/.test(tag)) return el(`h${Math.min(6, Number(tag[1]) + 2)}`);
  return TAGS.has(tag) ? el(tag, { start }) : el("span");
}

function leaf({ type, text, src }) {
  if (type === "code_inline") return el("code", text);
  if (type === "fence" || type === "code_block") return el("pre", text);
  if (type === "image") return el("span.picture", link(src, text || "image"));
  if (type === "hardbreak") return el("br");
  if (type === "hr") return el("hr");
  return type === "softbreak" ? "\n" : text;
}
