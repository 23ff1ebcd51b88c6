// The panel that shows the request as code.

import { copyButton, el, fill, segments } from "./dom.js";
import { LANGUAGES } from "./snippets.js";

const STRING = /("(?:[^"\\\n]|\\.){0,2000}")/;

/** Code or JSON, with its strings tinted. */
export const tinted = (code) =>
  code.split(STRING).map((part, at) => (at % 2 ? el("span.string", part) : part));

/** Fills `place`, and returns the function that shows a request there. */
export function codePanel(place) {
  let language = "curl";
  let request;
  const code = el("pre.snippet", { tabindex: 0, role: "region", "aria-label": "Code" });
  const draw = () => fill(code, tinted(LANGUAGES[language](request)));
  const choices = Object.keys(LANGUAGES).map((name) => [name, name]);
  const picker = segments("Language", choices, language, (name) => {
    language = name;
    draw();
  });
  fill(place, el("div.toolbar", picker, copyButton(code)), code);
  return (next) => {
    request = next;
    draw();
  };
}
