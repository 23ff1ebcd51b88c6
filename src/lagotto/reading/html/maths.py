"""Formulas, however they are typeset, as TeX."""

from turbohtml import Element, Node

# These hold a formula twice: once as MathML, and once drawn with glyphs or a picture.
_TYPESET = ".katex, .mwe-math-element, mjx-container"
_LAYOUTS = {
    ("msup", 2): "{}^{}",
    ("msub", 2): "{}_{}",
    ("msubsup", 3): "{}_{}^{}",
    ("munderover", 3): "{}_{}^{}",
    ("munder", 2): "{}_{}",
    ("mover", 2): "{}^{}",
}


def normalize_maths(formulas: list[Element], scripts: list[Element]) -> None:
    """Leave each formula as one `<math>` that holds its TeX between dollar signs."""
    for math in formulas:
        source = math.select_one('annotation[encoding*="tex" i]')
        tex = source.text if source else math.attr("alttext") or _linear(math)
        _replace(math.closest(_TYPESET) or math, tex, display=math.attr("display") == "block")
    for script in scripts:
        if (kind := script.attr("type") or "").startswith("math/tex"):
            _replace(script, script.text, display="display" in kind)


def _replace(element: Element, tex: str, *, display: bool) -> None:
    if element.parent is not None:
        sign = "$$" if display else "$"
        formula = Element("math")
        formula.text = f"{sign}{' '.join(tex.split())}{sign}" if tex.strip() else ""
        element.replace_with(formula)


def _linear(node: Node, depth: int = 0) -> str:
    if not isinstance(node, Element) or depth > 50:
        return node.text.strip()
    if node.tag.startswith("annotation"):
        return ""
    parts = [part for child in node if (part := _linear(child, depth + 1))]
    if layout := _LAYOUTS.get((node.tag, len(parts))):
        return layout.format(parts[0], *(part if len(part) == 1 else f"{{{part}}}" for part in parts[1:]))
    match node.tag, parts:
        case "mfrac", [above, below]:
            return rf"\frac{{{above}}}{{{below}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "msqrt", _:
            return rf"\sqrt{{{''.join(parts)}}}"
    return {"mtable": r" \\ ", "mtr": " & "}.get(node.tag, "").join(parts)
