// What the OpenAPI document cannot say about each operation: which options stay in view, how to begin,
// and how to show the response. The options themselves all come from the document.

import { showMap } from "./views/map.js";
import { showPages } from "./views/pages.js";
import { followResearch } from "./views/research.js";
import { showSearch } from "./views/search.js";

export const OPERATIONS = [
  {
    name: "search",
    common: ["search_depth", "topic", "time_range", "max_results", "include_answer"],
    motto: "Ask, and it sniffs out the answer.",
    examples: [
      "how do dogs find truffles",
      "python asyncio cancel a task",
      "latest PostgreSQL release notes",
    ],
    show: showSearch,
  },
  {
    name: "extract",
    common: ["extract_depth", "format", "query"],
    motto: "Any page or PDF, as clean Markdown.",
    examples: ["https://en.wikipedia.org/wiki/Lagotto_Romagnolo", "https://arxiv.org/pdf/1706.03762"],
    show: showPages,
  },
  {
    name: "crawl",
    common: ["max_depth", "limit", "allow_external", "instructions"],
    motto: "Follow the links, and bring back every page.",
    examples: ["https://docs.python.org/3/tutorial/"],
    show: showPages,
  },
  {
    name: "map",
    common: ["max_depth", "limit", "allow_external", "instructions"],
    motto: "See how a site is laid out.",
    examples: ["https://docs.python.org/3/"],
    show: showMap,
  },
  {
    name: "research",
    common: ["model", "output_length", "citation_format"],
    always: { stream: true },
    motto: "Many searches, and one report that cites them.",
    examples: ["How do SQLite and PostgreSQL differ under concurrent writes?"],
    follow: followResearch,
  },
];
