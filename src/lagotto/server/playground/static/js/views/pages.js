// The pages of an extract or a crawl.

import { count, el, link } from "../dom.js";
import { fold, imageList, readable, sideBySide } from "./document.js";

export function showPages({ results }, request) {
  const pages = results.map((result) => pageView(result, request.format !== "text"));
  if (pages.length) pages[0].open = true;
  return { status: count(results.length, "page"), view: pages };
}

function pageView({ url, final_url: finalUrl, title, raw_content: text, images }, markdown) {
  const address = [readable(url), finalUrl && ` → ${readable(finalUrl)}`];
  const summary = el("div", el("h3", { dir: "auto" }, title || "Untitled"), el("span.address", address));
  return fold("details.page.card", summary, async () =>
    el(
      "div",
      await sideBySide(text, { markdown }),
      el("footer", link(finalUrl ?? url, "Open the page"), imageList(images)),
    ),
  );
}
