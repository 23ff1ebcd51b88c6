// Marking a query's words in text that is already on the page.

import { el, fill } from "./dom.js";

const SLIGHT = new Set(
  `a about an and are as at be by can did do does for from has have how i in is it its me my of on or should
   that the this to vs was were what when where which who why will with you`.split(/\s+/),
);
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;

/** A function that marks the words of `query`, and longer forms of them, inside an element. */
export function marker(query) {
  const words = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(query.toLowerCase())]
    .filter(
      ({ segment, isWordLike }) =>
        isWordLike && !SLIGHT.has(segment) && !/^\p{sc=Hiragana}{1,2}$/u.test(segment),
    )
    .map(({ segment }) => segment)
    .slice(0, 50);
  if (!words.length) return (node) => node;
  const pattern = new RegExp(`(${words.map(patternOf).join("|")})`, "iu");
  return (node) => {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      const parts = text.data.split(pattern).map((part, at) => (at % 2 ? el("mark", part) : part));
      if (parts.length > 1) text.replaceWith(fill(new DocumentFragment(), parts));
    }
    return node;
  };
}

function patternOf(word) {
  const stem = word.replace(/(?<=\p{L}{3})s$/u, "").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (UNSPACED.test(word)) return stem;
  return `(?<![\\p{L}\\p{N}])${stem}${word.length > 3 ? "\\p{L}*" : "s?(?![\\p{L}\\p{N}])"}`;
}
