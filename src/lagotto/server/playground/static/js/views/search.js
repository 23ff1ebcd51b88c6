// Search results, each with its score and passages.

import { count, el, link } from "../dom.js";
import { rendered } from "../markdown.js";
import { marker } from "../marks.js";
import { fold, imageList, readable, sideBySide } from "./document.js";

const BETWEEN_PASSAGES = " [...] ";
const RELEVANT = 0.5;

export async function showSearch(reply, request) {
  const { answer, results, images, auto_parameters: picked } = reply;
  const passages = results.map((result) => result.content.split(BETWEEN_PASSAGES).filter(Boolean));
  const [answerNode, ...nodes] = await rendered([answer ?? "", ...passages.flat()]);
  const mark = marker(reply.query);
  const marked = nodes.map(mark);
  const markdown = request.include_raw_content !== "text";
  return {
    status: count(results.length, "result"),
    view: [
      picked && el("p.note", "Picked from the query: ", el("code", JSON.stringify(picked))),
      answer && el("section.answer.card", el("h3", "Answer"), answerNode),
      imageList(images),
      !results.length && el("p.note", "Nothing was found. Try other words, or fewer filters."),
      el(
        "ol.results",
        results.map((result, at) => resultView(result, marked.splice(0, passages[at].length), markdown)),
      ),
    ],
  };
}

function resultView(
  { title, url, score, published_date: date, raw_content: whole, images },
  passages,
  markdown,
) {
  const day = date && new Date(date).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });
  return el(
    "li.result.card",
    el(
      "header",
      el(
        "div",
        el("h3", { dir: "auto" }, link(url, title || url)),
        el("p.address", readable(url), day && el("time", day)),
      ),
      el(
        score < RELEVANT ? "div.score.low" : "div.score",
        {
          style: { "--score": score },
          role: "img",
          "aria-label": `Score ${score.toFixed(2)}`,
          title: "Relevance, from 0 to 1",
        },
        score.toFixed(2),
      ),
    ),
    passages.map((passage) => el("div.passage", passage)),
    whole && fold("details.extra", "Whole page", () => sideBySide(whole, { markdown })),
    imageList(images),
  );
}
