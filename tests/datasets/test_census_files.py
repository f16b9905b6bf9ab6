import pandas as pd
import pytest

from streetpanel import StreetpanelError
from streetpanel.datasets.census_files import read_census

CELLS = {
    ("18-39", "Female"): 0.12,
    ("18-39", "Male"): 0.08,
    ("40+", "Female"): 0.5,
    ("40+", "Male"): 0.3,
}
LONG = "age,sex,count\n18-39,Female,1200\n18-39,Male,800\n40+,Female,5000\n40+,Male,3000\n"


@pytest.fixture
def read(tmp_path):
    def of_texts(*texts):
        files = [tmp_path / f"census{at}.csv" for at in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
        return read_census(files)

    return of_texts


def cells(census):
    (table,) = census.tables
    age, sex = (table.attributes.index(name) for name in ("age", "sex"))
    assert len(table.attributes) == 2
    return {(cell[age], cell[sex]): share for cell, share in table.shares.items()}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG + "Total,Female,6200\n40+,Both sexes,8000\nTotal,Total,10000\n",
        "age;sex;Anzahl\n18-39;Female;1.200\n;Male;800\n40+;Female;5.000\n;Male;3.000\n",
        "sex,age,percent\nFemale,18-39,12%\nMale,18-39,8%\nFemale,40+,50%\nMale,40+,30%\n",
        "year,age Code,age,sex,Observation,%\n2021,1,18-39,Female,12,12\n2021,1,18-39,Male,8,8\n"
        "2021,2,40+,Female,50,50\n2021,2,40+,Male,30,30\n",
        'Table 1,,,\n,,,\nage,Male,Female,Total\n18-39,800,"1,200","2,000"\n'
        '40+,"3,000","5,000","8,000"\nAll ages,"3,800","6,200","10,000"\nSource: a census,,,\n',
        "Total,Female,Male,age\n2 000,1 200,800,18-39\n8 000,5 000,3 000,40+\n",
        "age,Female,Male,notes,empty\n18-39,0.12,0.08,checked,\n40+,0.5,0.3,checked,\n",
        LONG + "18-39,Persons,2000\n40+,Persons,8000\n",
        LONG + "______\n" + "A footnote\n" * 6,
        "age,Male,Female,Males per 100 females\n18-39,8,12,66.7\n40+,30,50,60\n",
        "age,Male,Female,Sex ratio\n18-39,8,12,1500\n40+,30,50,1667\n",
        "age,sex,estimate,moe\n18-39,Female,12,1\n18-39,Male,8,2\n40+,Female,50,3\n40+,Male,30,4\n",
        "Label,Ohio!!Estimate,Ohio!!Margin of Error\nTotal:,100,***\n  Male:,38,±2\n"
        "    18-39,8,±1\n    40+,30,±1\n  Female:,62,±3\n    18-39,12,±1\n    40+,50,±2\n",
        "sex,18-39,40+\nFemale,12,50\nMale,8,30\n",
        ",Female,Male\n18-39,12,8\n40+,50,30\n",
        "age,sex,\n,Female,Male\n18-39,12,8\n40+,50,30\n",
        "sex\\age,18-39,40+\nFemale,12,50\nMale,8,30\n",
    ],
)
def test_one_table_in_many_layouts(read, text):
    assert cells(read(text)) == pytest.approx(CELLS)


def test_data_frames_as_pandas_makes_them(read, tmp_path):
    read(LONG)
    frame = pd.read_csv(tmp_path / "census0.csv")
    crossed = frame.pivot_table("count", "age", "sex", "sum", margins=True)
    for each in (frame, crossed, frame.set_index(["age", "sex"])["count"]):
        assert cells(read_census(each)) == pytest.approx(CELLS)


def test_margins_in_one_file_or_in_several(read):
    listed = "variable,level,share\nGender,F,0.6\nGender,M,0.4\ntenure,own,25\ntenure,rent,75\n"
    apart = "gender,n\nwoman,3\nman,2\n", "tenure,Population 2019\nrent,300\nown,100\nTotal,400\n"
    numbered = read("attribute,value,respondents\nage,30,1\nage,40,3\nsex,f,4\n")
    assert numbered.margins == {"age": {"30": 0.25, "40": 0.75}, "sex": {"f": 1}}
    expected = {"gender": {"female": 0.6, "male": 0.4}, "tenure": {"own": 0.25, "rent": 0.75}}
    assert read(listed).margins == read(*apart).margins == expected


def test_wide_bands_of_one_table_are_split_into_the_narrow_ones_of_another(read):
    census = read(LONG, "Age group,count\n18-29,5\n30-39,15\n40+,80\n")
    assert [*census.margins] == ["age_group", "sex"]
    assert census.tables[0].shares["18-29", "Female"] == pytest.approx(0.03)


def test_stated_order_and_labels(read):
    census = read(
        "attribute,category,n,order,same_as\nschool,A,1,2,\nschool,B,1,1,\nsex,1,1,,a|b\n"
    )
    assert census.order == {"school": {"A": 2, "B": 1}}
    assert census.same_as == {"sex": {"1": ["a", "b"]}}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["age,sex\n30,female\n41,male\n"], "no column of counts.*--population"),
        (["female,51\nmale,49\n"], "no column of counts"),
        (["age,count\n"], "no table of a population"),
        (["age,count\n18-39,5\n40-64,6\n18-64,11\n65+,2\n"], "count people twice"),
        (["area,count\nKenya,3003\nNorth,1001\nSouth,2002\n"], "'Kenya' sums up the others"),
        (["sex,count\nf,5\nm,4\nx,-1\n"], "line 4: count is '-1'"),
        (["sex,count\nf,5\nm,4\nx,many\n"], "line 4: count is 'many'"),
        (["sex,count\nf,5\nm,4\nF,1\n"], "line 4: . is counted on an earlier line"),
        (["sex,share\nf,0.7\nm,0.6\n"], "add up to 1.3"),
        (["sex,count\nf,0\nm,0\n"], "counts nobody"),
        (["age,Female,Male\n18-39,20%,25%\n40+,80%,75%\n"], "100% for each sex"),
        (["age,Female %,Male %\n18-39,12,8\n40+,50,30\n"], "could each be the count"),
        (["age,own,rent\n18-39,12,8\n40+,50,30\n"], "which attribute own, rent belong to"),
        (["year,sex,count\n2020,f,1\n2021,f,2\n"], "more than one year"),
        (["Census year,sex,n\n2006-10,f,1\n2011-15,f,2\n"], "more than one Census year"),
        (["Stand,sex,n\n31.12.2010,f,1\n31.12.2022,f,2\n"], "more than one Stand"),
        (["Vuosi,sex,n\n2010,f,1\n2022,f,2\n"], "more than one Vuosi"),
        (["sex,count\nf,5\nx\nm,4\n"], "line 3: count is"),
        (["age,sex,n,order\n18-39,f,1,1\n40+,m,1,2\n"], "which attribute order is about"),
        ([LONG, "age,n\n18-34,1\n35-44,1\n45+,1\n"], "ones that nest"),
    ],
)
def test_refused(read, texts, message):
    with pytest.raises(StreetpanelError, match=message):
        read(*texts)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("year of birth", ["1980", "1990"]),
        ("postcode", ["2000", "2010"]),
        ("travel time", ["long", "short"]),
        ("poverty ratio", ["high", "low"]),
    ],
)
def test_an_attribute_may_look_like_a_time_or_a_figure(read, name, labels):
    (table,) = read(f"sex,{name},n\nf,{labels[0]},1\nm,{labels[1]},3\n").tables
    assert [*table.shares] == [("f", labels[0]), ("m", labels[1])]


def test_both_is_a_total_only_if_it_is_as_large(read):
    assert [*read("mode,n\ncar,5\nbike,3\nboth,2\n").margins["mode"]] == ["bike", "both", "car"]
    assert [*read("sex,n\nf,5\nm,3\nboth,8\n").margins["sex"]] == ["f", "m"]


def test_shares_that_fall_short_are_said(read, caplog):
    assert read("sex,percent\nf,40\nm,40\n").margins == {"sex": {"f": 0.5, "m": 0.5}}
    assert "add up to 80, and not to 100" in caplog.text
