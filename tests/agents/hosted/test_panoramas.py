import io

import numpy as np
import pytest
from PIL import Image

import streetpanel
from tests.places.spheres import paint_panoramas
from tests.provider.scripting import Reply

GREEN, GREY = (40, 160, 40), (128, 128, 128)


@pytest.fixture
def streets(tmp_path):
    """The n-th has n green views."""
    colours = [[GREEN] * count + [GREY] * (4 - count) for count in range(3)]
    return paint_panoramas(tmp_path / "streets", np.array(colours))


def test_each_view_is_a_call_and_is_in_the_estimate(hosted, provider, capsys):
    run = hosted(ask="single")
    assert len(provider.calls) == 12 and ": 12 calls," in capsys.readouterr().err
    assert {*run.votes["left"], *run.votes["right"]} == {"0", "1", "2"}


def test_a_place_with_an_unread_view_has_no_score_and_gets_no_vote(hosted, provider, streets):
    def refuse_green(call):
        red, green, _ = np.asarray(Image.open(io.BytesIO(call.images[0]))).mean(axis=(0, 1))
        return Reply("I cannot help with that.") if green > red + 50 else None

    paint_panoramas(streets, np.array([[GREY] * 4, [GREY] * 4, [GREY, GREY, GREEN, GREY]]))
    provider.script = refuse_green
    run = hosted(ask="single")
    assert {*run.votes["left"], *run.votes["right"]} == {"0", "1"}
    assert run.failures["detail"].str.startswith("2 (back): ").all() and len(run.failures)
    rated = streetpanel.rate(streets, model="openai:gpt-6-luna", questions=["green"], check=False)
    assert rated["score"].isna().tolist() == [False, False, True]
    assert rated.filter(like="view_").loc[2].isna().tolist() == [False, False, True, False]


def test_role_play_gets_a_sheet_of_the_views(hosted, provider):
    hosted()
    sizes = {Image.open(io.BytesIO(sent)).size for call in provider.calls for sent in call.images}
    assert sizes == {(165, 125)}  # two views of 82 by 62 each way, and a line
