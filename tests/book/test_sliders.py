import matplotlib.pyplot as plt
import pytest
from bs4 import BeautifulSoup

from support.book import explore
from support.book.sliders import Slider, static_html


def test_the_live_widget_starts_at_the_default_and_redraws(monkeypatch):
    shown, drawn = [], []
    monkeypatch.setattr("IPython.display.display", shown.append)

    def draw(slope=2.0):
        drawn.append(slope)
        plt.subplots(figsize=(1, 1))[1].plot([0, 1], [0, slope])

    explore(draw, slope=[1.0, 2.0, -3.0])
    slider, image = shown[0].children
    before = bytes(image.value)
    slider.label = "-3"
    assert drawn == [2.0, -3.0]
    assert bytes(image.value) != before


def test_an_authors_text_stays_text():
    text = '"><b>bold</b> & more'
    html = static_html([Slider(title=text, stops=["a", text], start=1)], ["AA", "BB"], alt=text)
    page = BeautifulSoup(html, "html.parser")
    assert page.find("b") is None
    (visible,) = page.select("img:not([hidden])")
    assert visible["alt"] == f"{text} ({text} = {text})"
    assert visible["src"].endswith("BB")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "needs a slider"),
        ({"a": [1]}, "two or more"),
        ({"a": range(8), "b": range(8)}, "64 pictures"),
        ({"a": [1, 2]}, "one new figure"),
    ],
)
def test_misuse_is_explained(choices, message):
    with pytest.raises(ValueError, match=message):
        explore(lambda **_: None, **choices)
