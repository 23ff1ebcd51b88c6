"""A web page as a Document, all from one parse."""

import re
from html import escape

from msgspec.structs import replace
from turbohtml import parse

from lagotto.errors import NeedsBrowser, Unreadable
from lagotto.reading.html import embedded, interstitials
from lagotto.reading.html.content import MainContent
from lagotto.reading.html.fallback import extract_with_trafilatura
from lagotto.reading.html.headline import choose_title
from lagotto.reading.html.images import describe
from lagotto.reading.html.links import LinkResolver, page_links
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.model import BlockClassifier
from lagotto.reading.html.published import stated_date, written_date
from lagotto.reading.html.tidy import tidy
from lagotto.reading.html.writer import convert, write
from lagotto.reading.raw_file import RawFile
from lagotto.types import Document, Image, ReadOptions

# A meta refresh within this time is a redirect. A page with only a short notice may take longer.
_REDIRECT_SECONDS = 1
_REDIRECT_SECONDS_IF_SHORT = 30
_SHORT_TEXT = 500  # characters
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|a|b|i|div|span)(\s[^<>]*)?/>")


def read_web_page(file: RawFile) -> Document:
    source = file.text
    if file.media_type.endswith("xml"):  # to an HTML parser, `<script/>` is open for the rest of the page
        source = _SELF_CLOSED.sub(r"<\1\2></\1>", source)
    return read_html(source, file.url, file.options)


def read_html(source: str, url: str, options: ReadOptions, model: BlockClassifier | None = None) -> Document:
    """`model` stands in for the shipped one, so that training can measure it on unseen pages."""
    page = parse(source, positions=False)
    metadata = PageMetadata(page, url)
    resolve = LinkResolver(metadata.base)
    links = page_links(page, resolve, context=options.link_context) if options.links else ()
    stated = stated_date(metadata, source) if options.content and options.date else None
    body = tidy(page, unfold=options.depth == "advanced")
    document = Document(
        url,
        published=stated,
        language=metadata.language,
        favicon=metadata.favicon,
        canonical=metadata.link("canonical"),
        links=links,
    )

    lines = interstitials.opening_lines(body)
    if lines is not None:
        interstitials.raise_if_bot_check(lines, metadata, source)
    is_short = lines is not None and sum(map(len, lines)) < _SHORT_TEXT
    redirect_seconds = _REDIRECT_SECONDS_IF_SHORT if is_short else _REDIRECT_SECONDS
    if metadata.refresh and metadata.refresh.seconds <= redirect_seconds:
        return replace(document, title=choose_title(metadata), refresh=metadata.refresh.target)
    if lines is not None and interstitials.is_shell(body, lines, metadata, source):
        article = embedded.declared_article(metadata) or embedded.state_article(source, metadata)
        # Such a page's links are made by its scripts too, so its text is no help to a map.
        content = convert(article, metadata.base, options.format) if options.content else ""
        if not content:
            raise NeedsBrowser("the page needs JavaScript to show its content")
        return replace(document, title=choose_title(metadata), content=content)
    if not options.content:
        return replace(document, title=choose_title(metadata))

    main = MainContent(body, metadata, options, model)
    images = _images(main, metadata, resolve) if options.images else ()
    published = stated
    if options.date and not published:
        published = written_date(main.outline.texts, main.start, body, metadata)
    if fallback := _fallback_content(main, metadata, source):
        content = convert(fallback, metadata.base, options.format)
    else:
        main.prune()
        content = write(body, resolve, options.format, nested=main.outline.block_parents)
    content = content or _link_list(source, metadata.base, options)
    if not content:
        raise Unreadable("the page holds no text")
    return replace(document, title=main.title, content=content, published=published, images=images)


def _images(main: MainContent, metadata: PageMetadata, resolve: LinkResolver) -> tuple[Image, ...]:
    images = describe(main.pictures(), resolve)
    if (cover := metadata.meta_value("og:image")) and (address := resolve.page(cover)):
        images.setdefault(address, Image(address, metadata.meta_value("og:image:alt")))
    return tuple(images.values())


def _fallback_content(main: MainContent, metadata: PageMetadata, source: str) -> str:
    """Better content than the kept blocks, as HTML, if they are next to nothing and there is some."""
    if (length := main.length) >= _SHORT_TEXT:
        return ""
    if len(article := embedded.declared_article(metadata)) > max(2 * length, _SHORT_TEXT):
        return article
    return extract_with_trafilatura(source, main.outline, length)


def _link_list(source: str, base: str, options: ReadOptions) -> str:
    """A frameset or an image map has no text, but it does lead somewhere."""
    links = page_links(parse(source), LinkResolver(base), context=False)
    items = (f'<li><a href="{escape(link.url)}">{escape(link.text or link.url)}</a>' for link in links)
    return convert(f"<ul>{''.join(items)}</ul>", base, options.format)
