// Errors, warnings and pages that failed.

import { count, el, withCode } from "../dom.js";

const MAX_UNFOLDED = 3;

export const notice = (tone, ...content) => el(`div.notice.${tone}`, content);

export function errorNotice({ message, status, detail, retryAfter }) {
  const again = retryAfter && ` Try again in ${retryAfter} s.`;
  return [
    notice("bad", el("p", { role: "alert" }, status && el("b", `${status} `), withCode(message), again)),
    detail && problems(detail),
  ];
}

export function problems({ warnings = [], failed_results: failed = [] }) {
  return [
    listed("wary", count(warnings.length, "warning"), warnings.map(withCode)),
    listed(
      "bad",
      `${count(failed.length, "page")} failed`,
      failed.map(({ url, error }) => [el("span.address", url), withCode(error)]),
    ),
  ];
}

function listed(tone, title, items) {
  if (!items.length) return null;
  const list = el(
    "ul",
    items.map((item) => el("li", item)),
  );
  return notice(tone, el("details", { open: items.length <= MAX_UNFOLDED }, el("summary", title), list));
}
