from html.parser import HTMLParser

import pandas as pd
import pytest

import stagerec as sr

MARKUP = '"><script>alert(1)</script>{{ 7 * 7 }}&amp;'
FRAME = sr.datasets.make_ratings(150, 60, 2500).to_frame()
FRAME = FRAME.assign(**{side: MARKUP + FRAME[side].astype(str) for side in ("user", "item")})
TITLES = {item: f"<b>{k}</b> é" for k, item in enumerate(FRAME["item"].unique())}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def result():
    blend = sr.StagewiseBlend([sr.BiasBaseline(), sr.ItemAverage()], lists=False)
    return sr.compare({MARKUP: sr.EASE(), "popular": sr.Popularity(), "blend": blend}, FRAME)


def report(result, tmp_path, **options):
    result.save_report(tmp_path / "page.html", **options)
    return Page((tmp_path / "page.html").read_text("utf-8"))


def test_the_page_starts_with_the_verdict_and_loads_nothing(result, tmp_path):
    page = report(result, tmp_path)
    parts = [result.verdict.split(".")[0], f"{result.summary().loc['popular', 'ndcg']:.4f}"]
    parts += ["NDCG by item popularity", "Seconds", result.models["blend"].describe(), "Sample"]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert "polyline" in page.tags
    assert not {"src", "href"} & page.attributes
    assert "nan" not in page.text.split()


@pytest.mark.parametrize(
    "titles",
    [
        TITLES,
        pd.Series(TITLES),
        pd.DataFrame({"year": 1, "title": TITLES.values(), "dish": [*TITLES]}),
    ],
)
def test_names_ids_and_titles_stay_text(result, tmp_path, titles):
    page = report(result, tmp_path, titles=titles)
    assert not {"script", "b"} & page.tags
    assert f"User {MARKUP}" in page.text
    assert "</b> é" in page.text


def test_no_user_is_shown_without_samples(result, tmp_path):
    assert f"User {MARKUP}" not in report(result, tmp_path, n_samples=0).text


def test_titles_come_from_the_item_features(tmp_path):
    features = pd.DataFrame({"year": range(len(TITLES)), "name": pd.Series(TITLES)})
    assert "é" in report(sr.compare(sr.Popularity(), FRAME, item_features=features), tmp_path).text


def test_results_data_and_models_show_in_a_notebook(result):
    blend = result.models["blend"]
    for shown, text in [
        (result, MARKUP),
        (sr.Ratings.from_frame(FRAME), MARKUP),
        (sr.StagewiseRanker(kind=MARKUP), "Not fitted"),
        (blend, blend.describe()),
    ]:
        page = Page(shown._repr_html_())
        assert text in page.text
        assert "script" not in page.tags
    assert blend._repr_mimebundle_()["text/html"] == blend._repr_html_()
