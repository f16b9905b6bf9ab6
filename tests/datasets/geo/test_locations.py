import geopandas
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pyproj import Transformer

from streetpanel import StreetpanelError
from streetpanel.datasets.geo.locations import read_addresses, read_locations, read_points
from streetpanel.places.image_files import exif_location
from streetpanel.workflows.located_scores import locate


def table(*rows):
    return pd.DataFrame(rows, columns=["image", "lat", "lon"])


@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        ("-33,450", "-70,675"),
        ("\u221233.45", " -70.675 "),
        ("33°27'S", "70°40'30\"W"),
        ("S 33 27 0", "w 70 40,5"),
        ("33 deg 27' 0.00\" S", "70º 40\u2032 30\u2033 W"),
        ("-33:27:00", "70.675° W"),
    ],
)
def test_spellings_of_one_place(lat, lon):
    found = read_locations(table(("a", lat, lon)))
    assert found.loc[0, ["lat", "lon"]].tolist() == pytest.approx([-33.45, -70.675])


@given(st.integers(0, 59), st.integers(1, 59), st.integers(0, 59))
def test_the_sign_covers_minutes_and_seconds(degrees, minutes, seconds):
    found = read_locations(table(("a", f"-{degrees}°{minutes}'{seconds}\"", "24E")))
    assert found["lat"][0] == pytest.approx(-degrees - minutes / 60 - seconds / 3600)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("a", -122.3, 47.6)], "line 1.*swapped"),
        ([("a", -71.06, 42.3)], "polar.*swapped"),
        ([("a", "24°E", "60°N")], "swapped"),
        ([("a", 60.17, 24.94), ("b", 24.95, 60.18), ("c", 60.18, 24.9)], "line 2.*swapped"),
        ([("a", 6672000, 385000)], "--crs"),
        ([("a", 60, 190)], "-180 to 180"),
        ([("a", "60°75'", 24)], "Give degrees"),
        ([("a", "-60 N", 24)], "Give degrees"),
        ([("a", 60, 24), ("a", 60.1, 24)], "one location"),
    ],
)
def test_wrong_coordinates_are_refused(rows, cause):
    with pytest.raises(StreetpanelError, match=cause):
        read_locations(table(*rows))


def test_rows_without_a_place_are_never_placed():
    rows = table(("007", 60, 24), ("7", 0, 0), ("b", "NA", ""), ("c", 60, ""), ("d", 0, 32))
    assert read_locations(rows)["image"].tolist() == ["007", "d"]
    assert read_addresses(rows)["lat"].isna().tolist() == [False, True, True, True, False]


def test_the_polar_regions_can_be_meant():
    assert len(read_locations(table(("a", -64.8, -63.5)), crs="EPSG:4326")) == 1


def test_projected_coordinates():
    x, y = Transformer.from_crs(4326, 3067, always_xy=True).transform(24.94, 60.17)
    given = pd.DataFrame({"id": ["a"], "X": [x], "Y": [y]})
    for each in (given, table(("a", 60.17, 24.94))):
        found = read_locations(each, crs="EPSG:3067")
        assert found.loc[0, ["lat", "lon"]].tolist() == pytest.approx([60.17, 24.94])
    with pytest.raises(StreetpanelError, match="outside"):
        read_locations(given.rename(columns={"X": "Y", "Y": "X"}), crs="EPSG:3067")
    with pytest.raises(StreetpanelError, match="no known coordinate system"):
        read_locations(given, crs="Finland's")


def test_the_id_column_is_the_one_that_names_the_images():
    rows = pd.DataFrame({"uuid": ["u1"], "name": ["shots/a.JPG"], "wkt": ["POINT (24 60)"]})
    assert read_locations(rows, ["a"]).to_numpy().tolist() == [["a", 60, 24]]
    with pytest.raises(StreetpanelError, match="none of the images, such as 'b'"):
        read_locations(rows, ["b"])


@pytest.mark.parametrize("name", ["points.gpkg", "points.geojson"])
def test_a_map_file_brings_its_own_system(name, tmp_path):
    shapes = geopandas.points_from_xy([24.94], [60.17], crs=4326)
    frame = geopandas.GeoDataFrame({"category": ["cafe"], "Y": [5]}, geometry=shapes)
    frame.to_crs(3067).to_file(tmp_path / name)
    for source in (tmp_path / name, frame.to_crs(3857)):
        [point] = read_points(source).to_dict("records")
        assert point == {"lat": pytest.approx(60.17), "lon": pytest.approx(24.94), "kind": "cafe"}


def test_exif(tmp_path):
    positions = {
        "south": {1: "S", 2: (33.0, 27.0, 0.0), 3: "W", 4: (70.0, 40.0, 30.0)},
        "zero": {1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)},
        "unsigned": {2: (33.0, 27.0, 0.0), 4: (70.0, 40.0, 30.0)},
        "none": {},
    }
    for name, tags in positions.items():
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(tags)
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg", exif=exif)
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    assert exif_location(tmp_path / "south.jpg") == pytest.approx((-33.45, -70.675))
    assert read_locations(tmp_path)["image"].tolist() == ["south"]


def test_columns_beside_the_given_locations_are_named_as_unused(capsys):
    table = pd.DataFrame({"image": ["a"], "lat": 60.1, "lon": 24.9, "y": 3, "district": "Ost"})
    locate(["a"], table, None)
    assert capsys.readouterr().err == "The data frame: not used: y, district.\n"
