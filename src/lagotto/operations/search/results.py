"""Ranked leads in the shape of Tavily's results."""

from collections.abc import Iterable
from datetime import UTC
from email.utils import format_datetime

from lagotto import urls
from lagotto.operations.replies import join_passages
from lagotto.operations.search.leads import Lead
from lagotto.schema.search import DescribedImage, SearchRequest, SearchResult
from lagotto.types import Image

MAX_IMAGES = 5
_MAX_PAGE_IMAGES = 10


def result_of(lead: Lead, score: float, passages: list[str], request: SearchRequest) -> SearchResult:
    document = lead.page.document if lead.page else None
    result: SearchResult = {
        "id": "",  # each request gives its own
        "url": lead.hit.url,
        "title": lead.title,
        "content": join_passages(passages) or lead.hit.snippet,
        "score": score,
        "raw_content": document.content if document and request.include_raw_content else None,
    }
    if request.shows_dates:
        moment = lead.published
        result["published_date"] = format_datetime(moment.astimezone(UTC), usegmt=True) if moment else None
    if request.include_favicon:
        usual = f"{urls.split(lead.hit.url).origin}/favicon.ico"
        result["favicon"] = (document and document.favicon) or usual
    if request.include_images:
        result["images"] = images_of(page_images(lead), request, _MAX_PAGE_IMAGES)
    return result


def page_images(lead: Lead) -> list[Image]:
    images = lead.page.document.images if lead.page else ()
    return [Image(image.url, image.description or lead.title) for image in images]


def images_of(images: Iterable[Image], request: SearchRequest, limit: int) -> list[str | DescribedImage]:
    distinct: dict[str, Image] = {}
    for image in images:
        distinct.setdefault(image.url, image)
    images = list(distinct.values())[:limit]
    if request.include_image_descriptions:
        return [{"url": image.url, "description": image.description or None} for image in images]
    return [image.url for image in images]


def warnings_of(lead: Lead) -> list[str]:
    if lead.page:
        return list(lead.page.warnings)
    url = urls.without_credentials(lead.hit.url)
    return [f"{url}: the engine's snippet stands in, because {lead.failure}"] if lead.failure else []
