"""A web page as a Document, all from one parse."""

from html import escape

from msgspec.structs import replace
from turbohtml import parse

from lagotto.errors import NeedsBrowser, Unreadable
from lagotto.reading.html import embedded, walls
from lagotto.reading.html.content import Content
from lagotto.reading.html.headline import choose_title
from lagotto.reading.html.images import describe
from lagotto.reading.html.links import Resolver, find_links
from lagotto.reading.html.metadata import Metadata
from lagotto.reading.html.model import Model
from lagotto.reading.html.published import stated_date, written_date
from lagotto.reading.html.second_opinion import second_opinion
from lagotto.reading.html.tidy import tidy
from lagotto.reading.html.writer import convert, write
from lagotto.types import Document, Image, ReadOptions

_AT_ONCE, _AFTER_A_NOTICE = 1, 30  # seconds within which a meta refresh is a redirect
_LITTLE = 500  # characters


def read_html(source: str, url: str, options: ReadOptions, model: Model | None = None) -> Document:
    """`model` stands in for the shipped one, so that training can measure it on unseen pages."""
    page = parse(source, positions=False)
    about = Metadata(page, url)
    resolve = Resolver(about.base)
    links = find_links(page, resolve, context=options.link_context) if options.links else ()
    stated = stated_date(about, source) if options.content and options.date else None
    body = tidy(page, unfold=options.depth == "advanced")
    document = Document(
        url,
        published=stated,
        language=about.language,
        favicon=about.favicon,
        canonical=about.link("canonical"),
        links=links,
    )

    lines = walls.opening_lines(body)
    if lines is not None:
        walls.refuse_challenge(lines, about, source)
    brief = lines is not None and sum(map(len, lines)) < _LITTLE
    if about.refresh and about.refresh[0] <= (_AFTER_A_NOTICE if brief else _AT_ONCE):
        return replace(document, title=choose_title(about), refresh=about.refresh[1])
    if lines is not None and walls.is_shell(body, lines, about, source):
        article = embedded.declared_article(about) or embedded.state_article(source, about)
        # Such a page's links are made by its scripts too, so its text is no help to a map.
        if not (options.content and (content := convert(article, about.base, options.format))):
            raise NeedsBrowser("the page needs JavaScript to show its content")
        return replace(document, title=choose_title(about), content=content)
    if not options.content:
        return replace(document, title=choose_title(about))

    main = Content(body, about, options, model)
    images = _images(main, about, resolve) if options.images else ()
    published = stated or written_date(main.outline.texts, main.start, body, about) if options.date else None
    if rescued := _rescue(main, about, source):
        content = convert(rescued, about.base, options.format)
    else:
        main.prune()
        content = write(body, resolve, options.format, nested=main.outline.holders)
    if not (content := content or _signposts(source, about.base, options)):
        raise Unreadable("the page holds no text")
    return replace(document, title=main.title, content=content, published=published, images=images)


def _images(main: Content, about: Metadata, resolve: Resolver) -> tuple[Image, ...]:
    images = describe(main.pictures(), resolve)
    if (cover := about.say("og:image")) and (address := resolve.page(cover)):
        images.setdefault(address, Image(address, about.say("og:image:alt")))
    return tuple(images.values())


def _rescue(main: Content, about: Metadata, source: str) -> str:
    """Better content than the kept blocks, as HTML, if they are next to nothing and there is some."""
    if (length := main.length) >= _LITTLE:
        return ""
    if len(article := embedded.declared_article(about)) > max(2 * length, _LITTLE):
        return article
    return second_opinion(source, main.outline, length)


def _signposts(source: str, base: str, options: ReadOptions) -> str:
    """A frameset or an image map has no text, but it does lead somewhere."""
    links = find_links(parse(source), Resolver(base), context=False)
    items = (f'<li><a href="{escape(link.url)}">{escape(link.text or link.url)}</a>' for link in links)
    return convert(f"<ul>{''.join(items)}</ul>", base, options.format)
