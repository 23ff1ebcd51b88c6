import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.locales import country_code, language_code, locale_for

# Every value that Tavily documents for `country`.
COUNTRIES = """afghanistan, albania, algeria, andorra, angola, argentina, armenia, australia, austria,
azerbaijan, bahamas, bahrain, bangladesh, barbados, belarus, belgium, belize, benin, bhutan, bolivia,
bosnia and herzegovina, botswana, brazil, brunei, bulgaria, burkina faso, burundi, cambodia, cameroon, canada,
cape verde, central african republic, chad, chile, china, colombia, comoros, congo, costa rica, croatia, cuba,
cyprus, czech republic, denmark, djibouti, dominican republic, ecuador, egypt, el salvador, equatorial guinea,
eritrea, estonia, ethiopia, fiji, finland, france, gabon, gambia, georgia, germany, ghana, greece, guatemala,
guinea, haiti, honduras, hungary, iceland, india, indonesia, iran, iraq, ireland, israel, italy, jamaica,
japan, jordan, kazakhstan, kenya, kuwait, kyrgyzstan, latvia, lebanon, lesotho, liberia, libya, liechtenstein,
lithuania, luxembourg, madagascar, malawi, malaysia, maldives, mali, malta, mauritania, mauritius, mexico,
moldova, monaco, mongolia, montenegro, morocco, mozambique, myanmar, namibia, nepal, netherlands, new zealand,
nicaragua, niger, nigeria, north korea, north macedonia, norway, oman, pakistan, panama, papua new guinea,
paraguay, peru, philippines, poland, portugal, qatar, romania, russia, rwanda, saudi arabia, senegal, serbia,
singapore, slovakia, slovenia, somalia, south africa, south korea, south sudan, spain, sri lanka, sudan,
sweden, switzerland, syria, taiwan, tajikistan, tanzania, thailand, togo, trinidad and tobago, tunisia,
turkey, turkmenistan, uganda, ukraine, united arab emirates, united kingdom, united states, uruguay,
uzbekistan, venezuela, vietnam, yemen, zambia, zimbabwe""".split(",")  # noqa: SIM905


def test_each_of_tavilys_countries_has_a_code_of_its_own_and_a_language():
    codes = {country_code(name) for name in COUNTRIES}
    assert None not in codes
    assert len(codes) == len(COUNTRIES) == 166
    for code in codes:
        language, country = locale_for(None, code, "čaj")
        assert language.isalpha()
        assert country == code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("japan", "jp"),
        (" United  States ", "us"),
        ("united_kingdom", "gb"),
        ("IT", "it"),
        ("UK", "gb"),
        ("U.S.A.", "us"),
        ("The Netherlands", "nl"),
        ("Türkiye", "tr"),
        ("Côte d'Ivoire", "ci"),
        ("Saint Lucia", "lc"),
        ("ST", "st"),
        ("", None),
        ("narnia", None),
        ("ZZ", None),
        ("world", None),
    ],
)
def test_country_code(text, code):
    assert country_code(text) == code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("fr", "fr"),
        ("French", "fr"),
        ("zh-cn", "zh-cn"),
        ("pt_BR", "pt-br"),
        ("zh-Hant-TW", "zh-hant-tw"),
        ("Brazilian Portuguese", "pt-br"),
        ("Bengali", "bn"),
        ("ga", "ga"),
        ("", None),
        ("xx", None),
        ("en-", "en"),
        ("evil.example/", None),
        ("und", None),
    ],
)
def test_language_code(text, code):
    assert language_code(text) == code


@pytest.mark.parametrize(
    ("language", "country", "text", "locale"),
    [
        (None, None, "tea", None),
        ("ja", None, "tea", ("ja", "jp")),
        (None, "jp", "tea", ("ja", "jp")),
        ("en", "jp", "tea", ("en", "jp")),
        ("pt-pt", None, "tea", ("pt", "pt")),
        ("zh-hant", None, "tea", ("zh", "tw")),
        (None, "in", "tea", ("en", "in")),
        (None, "in", "चाय", ("hi", "in")),
    ],
)
def test_a_locale_is_filled_in_from_either_half(language, country, text, locale):
    assert locale_for(language, country, text) == locale


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=8) | st.text("aefnrsz-_", max_size=6))
def test_any_text_gives_a_plain_code_or_none(text):
    locale = locale_for(language_code(text), country_code(text), text)
    assert locale is None or all(part.isascii() and part.isalpha() for part in locale)
