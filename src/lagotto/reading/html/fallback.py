"""trafilatura, for the rare page rich in prose of which the classifier keeps almost nothing."""

from lagotto.reading.html.outline import BOILERPLATE, LINK_LENGTH, WITHIN, Outline

_RICH = 2000  # characters of prose
_ALMOST_NOTHING = 0.05
_LARGEST_PAGE = 2_000_000  # characters; trafilatura takes seconds beyond this


def extract_with_trafilatura(source: str, outline: Outline, kept: int) -> str:
    """The main content as HTML, or nothing if the classifier's choice of `kept` characters should stand."""
    blocks = zip(outline.texts, outline.counts, strict=True)
    plain = (len(text) - counts[LINK_LENGTH] for text, counts in blocks if not counts[WITHIN] & BOILERPLATE)
    prose = sum(length for length in plain if length > 100)
    if prose < _RICH or kept > _ALMOST_NOTHING * prose or len(source) > _LARGEST_PAGE:
        return ""
    import trafilatura

    found = (
        trafilatura.extract(source, output_format="html", include_comments=False, include_links=True) or ""
    )
    return found if len(found) > _RICH / 2 else ""
