import numpy as np
import pandas as pd
import pytest

from streetpanel import StreetpanelError
from streetpanel.datasets.elements import (
    count_columns,
    read_elements,
    share_columns,
    visual_complexity,
)
from streetpanel.workflows.priors import read_prior
from tests.conftest import SHARED, missing

SHARES = {"sky": [0.25, 0.5], "road": [0.75, 0.5]}
LONG = ",filename_key,label_name,pixel_ratios\n0,a,sky,0.25\n1,a,road,0.75\n2,b,sky,1.0\n"


@pytest.fixture
def read(tmp_path):
    def written(text, images=None):
        (tmp_path / "t.csv").write_text(text)
        return read_elements(tmp_path / "t.csv", images)

    return written


@pytest.mark.parametrize(
    "text",
    [
        "image,sky,road,visual_complexity,model\na,0.25,0.75,0.56,m\nb,0.5,0.5,0.69,m\n",
        "filename_key,sky,road\nb,0.5,0.5\na,0.25,0.75\n",
        "file;lat;lon;sky;road\nx/a.jpg;52,1;4,3;0,25;0,75\nx/b.JPG;52,2;4,4;0,5;0,5\n",
        "id,sky,road\na,25,75\nb,50,50\nTotal,75,125\n",
        "id,sky,road\na,25%,75 %\nb,50%,50%\n",
        "id,sky,road\na,1000,3000\nb,2000,2000\n",
        "uuid,orig_id,sky,road,Total,sky_view_index\na,7,1000.0,3000,4000,0.25\nb,8,9e3,9e3,18000,0.5\n",
    ],
)
def test_every_form_gives_the_same_shares(read, text):
    found = read(text)
    assert found.to_dict("list") == SHARES
    assert list(found.index) == ["a", "b"]
    assert share_columns(found) == ["sky", "road"]


def test_a_class_without_a_row_or_without_room_is_absent(read):
    expected = {"road": [0.75, 0], "sky": [0.25, 1]}
    assert read(LONG).to_dict("list") == expected
    assert read("image,road,sky\na,0.75,0.25\nb,,1\n").to_dict("list") == expected
    assert np.isnan(read("image,road,sky\na,0.75,0.25\nb,,0.5\n").loc["b", "road"])


def test_a_prior_may_be_long(tmp_path):
    (tmp_path / "t.csv").write_text(LONG)
    prior = read_prior(tmp_path / "t.csv", pd.Index(["a", "b"]), ["safe"])
    assert prior.table["sky"].tolist() == [0.25, 1]


def test_counts_and_other_measures_are_no_shares(read):
    instances = read("uuid,source,Bird,Car,Ego-Vehicle,population\na,M,0,3,1,9\nb,K,0,0,0,9\n")
    assert count_columns(instances) == ["Bird_count", "Car_count", "Ego-Vehicle_count"]
    own = read("image,sky,tree,bus,depth\na,10.5,30.1,1,140.5\nb,0.5,2.5,0,12.5\n")
    assert (share_columns(own), count_columns(own)) == (["sky", "tree"], ["bus"])
    assert own.loc["b"].tolist() == [0.005, 0.025, 0, 12.5]


def test_a_failed_segmentation_is_missing(read):
    found = read("uuid,sky,road,Total\na,4000,4000,8000\nb,0,0,0\nc,9000,0,9000\n")
    assert visual_complexity(found).tolist() == pytest.approx([np.log(2), np.nan, 0], nan_ok=True)


def test_shares_that_overlap_or_miss_most_of_the_image_have_no_complexity():
    assert visual_complexity(pd.DataFrame([[0.7, 0.6], [0.1, 0.1]])).isna().all()


def test_given_images_find_their_column_and_rows(read):
    found = read("id,view,sky\n1,007.png,0.1\n2,7.png,0.2\n3,8.png,0.3\n", ["007", "7", "9"])
    assert found["sky"].to_dict() == {"007": 0.1, "7": 0.2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,sky\na,0.1\nb,O.2\nc,0.3\n", "line 3: sky is 'O.2'"),
        ("image,sky\na,0.1\na,0.2\n", "line 3.*has a row already"),
        (LONG + "3,b,sky,0.5\n", "line 5.*for this class already"),
        ("image,sky\na,10%\nb,0.2\n", "every cell a % sign"),
        ("image,city\na,Delft\n", "no numbers"),
        ("sky,road\n0.1,0.2\n", "no column of ids"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(StreetpanelError, match=message):
        read(text)


def test_larkins_classes_alone_are_elements():
    if not (path := SHARED / "studies/larkin_slider/trainingPSP.csv").is_file():
        missing("Larkin's data is not in ../shared/studies")
    found = read_elements(path)
    assert found.shape == (1200, 150)
    assert found.sum(axis=1).to_numpy() == pytest.approx(1)
    assert found.loc["iFPUvXVYHaiJVrWfMWggAQ_270", "tree"] == 0.374160156
