// A map's addresses, as a tree of hosts and paths.

import { count, el, link, webAddress } from "../dom.js";
import { readable } from "./document.js";

const MAX_DEPTH = 20;

export function showMap({ results }) {
  const root = twig("");
  for (const address of results) {
    let node = root;
    for (const name of stepsTo(address)) {
      if (!node.children.has(name)) node.children.set(name, twig(name));
      node = node.children.get(name);
      node.pages += 1;
    }
    node.address = address;
  }
  return {
    status: count(results.length, "page"),
    view: results.length > 0 && el("div.tree.card", branches(root)),
  };
}

const twig = (name) => ({ name, pages: 0, children: new Map() });

/** The names on the way to an address. Together they spell it, so no two addresses share a place. */
function stepsTo(address) {
  const url = webAddress(address);
  if (!url) return [address];
  const steps = url.pathname.slice(1).match(/[^/]*\/|[^/]+/g) ?? [];
  const tail = steps.splice(MAX_DEPTH).join("");
  return [`${url.origin}/`, ...steps, tail, url.search + url.hash].filter(Boolean);
}

const branches = (node) => el("ul", [...node.children.values()].map(branch));

function branch(node) {
  let name = node.name;
  while (!node.address && node.children.size === 1) {
    [node] = node.children.values();
    name += node.name;
  }
  const label = node.address ? link(node.address, readable(name)) : el("span", readable(name));
  if (!node.children.size) return el("li", label);
  const summary = el("summary", label, el("span.tally", String(node.pages)));
  return el("li", el("details", { open: true }, summary, branches(node)));
}
