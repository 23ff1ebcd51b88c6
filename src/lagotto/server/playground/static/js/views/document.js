// What the views share: a page's text, rendered beside raw; its address; its images.

import { copyButton, count, el, link } from "../dom.js";
import { rendered } from "../markdown.js";

const PREVIEW_CHARS = 100_000;

export async function sideBySide(text, { markdown = true } = {}) {
  const pane = (title, body, ...tools) => {
    const scroller = el("div.scroller", { tabindex: 0, role: "region", "aria-label": title }, body);
    return el("div.pane", el("div.toolbar", el("span", title), tools), scroller);
  };
  const source = el("pre.raw", text);
  const raw = pane(`Raw, ${count(text.length, "character")}`, source, copyButton(source));
  if (!markdown) return el("div.panes", raw);
  const [preview] = await rendered([text.slice(0, PREVIEW_CHARS)]);
  if (text.length > PREVIEW_CHARS)
    preview.append(el("p.note", "The preview ends here. The raw text is whole."));
  return el("div.panes", pane("Rendered", preview), raw);
}

/** A fold whose content is made when it is first opened. */
export function fold(name, summary, make) {
  const node = el(name, el("summary", summary));
  node.addEventListener("toggle", async () => node.append(await make()), { once: true });
  return node;
}

export function readable(address) {
  try {
    // Letters only: an escaped control character or direction mark could disguise the address.
    return address.replace(/(?:%[89a-f][\da-f])+/gi, (run) => {
      const text = decodeURIComponent(run);
      return /^[\p{L}\p{M}\p{N}]+$/u.test(text) ? text : run;
    });
  } catch {
    return address;
  }
}

/** Images are listed and never loaded: that would tell their hosts who is looking. */
export function imageList(images) {
  if (!images?.length) return null;
  const item = (image) =>
    el("li", link(image.url ?? image, image.description || readable(image.url ?? image)));
  return el("details.extra", el("summary", count(images.length, "image")), el("ul.images", images.map(item)));
}
