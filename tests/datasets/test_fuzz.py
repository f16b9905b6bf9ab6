"""Whatever a file or a model's reply holds, it is read or refused with a message."""

import copy
import json
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import streetpanel
from streetpanel.agents.backends.remote import ChatReply, Token
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.hosted.replies.parsing import read_ratings, read_vote
from streetpanel.agents.hosted.replies.words import Vocabulary
from streetpanel.datasets.geo.locations import read_locations
from streetpanel.datasets.images import read_images
from streetpanel.datasets.respondents import read_personas
from streetpanel.datasets.tables import read_table
from streetpanel.errors import StreetpanelError
from streetpanel.survey_engine.study_file import load_study
from streetpanel.workflows.priors import read_prior

TIMES = int(os.environ.get("STREETPANEL_FUZZ", "1"))  # to search for longer by hand
VOTES = streetpanel.read_votes(
    pd.DataFrame({"participant": ["1", "2"], "left": "a", "right": "b", "choice": "left"})
)
TABLES = {
    "votes": (
        streetpanel.score,
        "participant,question,left,right,choice,slider,time,age "
        "1,safe,a,b,left,9,2024-01-02,30 1,safe,b,c,equal,50,2024-01-03,30 2,walk,c,a,right,70,,4",
    ),
    "headerless": (streetpanel.read_votes, "1,safe,a,b,left 1,safe,b,c,equal 2,safe,c,a,right"),
    "ratings": (streetpanel.score, "participant,image,rating 1,a,3 1,b,4 2,a,5"),
    "scores": (streetpanel.score, "image,question,score,comparisons a,safe,3,4 b,safe,4.5,9"),
    "participants": (
        lambda path: streetpanel.read_votes(VOTES, participants=path),
        "participant,gender,age_group,openness,education 1,female,21-29,3,x 2,male,40-49,4.5,y",
    ),
    "personas": (
        read_personas,
        "participant,country,city,openness,household_size,education 1,USA,17,3,2,x 2,Chile,,4,1,y",
    ),
    "images": (read_images, "image,city,lat,lon,path a,Oslo,59.9,10.7,a.jpg b,Oslo,60,11,b.jpg"),
    "locations": (lambda path: read_locations(path, ["a"]), "image,lat,lon a,59.9,10.7 b,60,11"),
    "prior": (
        lambda path: read_prior(path, pd.Index(["a", "b"]), ["safe"]),
        "image,question,score,synthetic a,safe,3,true b,safe,4,true",
    ),
    "choices": (
        streetpanel.choices,
        "participant,task,alternative,chosen,width 1,1,A,1,2 1,1,B,0,3 2,1,A,0,2 2,1,B,1,3",
    ),
}
CELLS = (
    *("", " ", "NA", "0", "-1", "1e308", "1e999", "9" * 30, "1,5", "1.200", "٣", "²", "\0", '"'),
    *("a", "left", "Total", "image", "score", "question", "participant", "id", "city", "path"),
    *("/", "..", ".jpg", "~x", "=1", "13/13/2024", "9999-12-31", "é\n", "All", "synthetic"),
)
at = st.integers(0, 7)
edits = st.tuples(st.sampled_from(["cell", "column", "no column", "no row"]), at, at)
SCALARS = (0, -1, 2, 10**30, 1e308, 0.5, True, "", "safe", "choice", "\0", "~x", "x" * 300, "1")
KEYS = ("kind", "name", "text", "where", "quotas", "gender", "attributes", "n", "answer", "left")
values = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)
STUDY = {
    "version": 1,
    "images": ["photos"],
    "questions": [
        "safe",
        {"kind": "rating", "name": "green", "scale": ["no", "yes"]},
        {"kind": "choice", "name": "walk", "attributes": {"trees": [0, 1]}, "blocks": 1},
    ],
    **{"participants": 4, "seed": 7, "model": "local", "checks": 1, "read_as": ["gender"]},
    "population": {"where": {"country": ["Chile"]}, "quotas": {"gender": {"female": 1}}},
    "plant": {"where": {"gender": "female"}, "taste_r": 0},
    "fieldwork": {"hold_minutes": 3},
}
CALIBRATION = json.loads((Path(__file__).parents[1] / "stored/v2/calibration.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def places(tree):
    for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(part, dict | list):
            yield from places(part)


def changed(tree, position, value):
    found = list(places(tree := copy.deepcopy(tree)))
    parent, key = found[position % len(found)]
    parent[key] = value
    return tree


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(part)}" for key, part in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.mark.parametrize("kind", TABLES)
@settings(max_examples=10 * TIMES)
@given(changes=st.lists(st.tuples(edits, st.sampled_from(CELLS)), min_size=1, max_size=3))
@example(changes=[(("cell", 0, 2), "image")])
def test_a_damaged_table(folder, kind, changes):
    read, text = TABLES[kind]
    rows = [line.split(",") for line in text.split()]
    for (edit, row, column), cell in changes:
        row, column = row % len(rows), column % len(rows[0])
        if edit == "no row":
            rows = rows[:row] + rows[row + 1 :] or rows
        elif edit == "no column":
            rows = [cells[:column] + cells[column + 1 :] or cells for cells in rows]
        else:
            for cells in rows[1:] if edit == "column" else [rows[row]]:
                cells[column] = cell
    pd.DataFrame(rows).to_csv(folder / "t.csv", header=False, index=False, escapechar="\\")
    with suppress(StreetpanelError):
        read(folder / "t.csv")


@settings(max_examples=40 * TIMES)
@given(
    st.binary(max_size=20) | st.text('ab,;"\n\r\t\0\ufeff').map(str.encode),
    st.sampled_from(["t.csv", "t.csv", "t.xlsx", "t.parquet"]),
    st.sampled_from([(), ("a",)]),
)
def test_any_bytes_as_a_table(folder, content, name, known):
    (folder / name).write_bytes(content)
    with suppress(StreetpanelError):
        read_table(folder / name, known)


@settings(max_examples=100 * TIMES)
@given(st.integers(0, 99), values)
def test_a_damaged_study(folder, position, value):
    study = changed(STUDY, position, value)
    (folder / "s.toml").write_text("\n".join(f"{key} = {toml(v)}" for key, v in study.items()))
    with suppress(StreetpanelError):
        load_study(folder / "s.toml")


def test_the_study_that_is_damaged_was_sound(folder):
    (folder / "s.toml").write_text("\n".join(f"{key} = {toml(v)}" for key, v in STUDY.items()))
    assert len(load_study(folder / "s.toml").questions) == 3


@settings(max_examples=60 * TIMES)
@given(st.integers(0, 199), values | st.none())
def test_a_damaged_calibration(folder, position, value):
    (folder / "c.json").write_text(json.dumps(changed(CALIBRATION, position, value)))
    with suppress(StreetpanelError):
        Calibration.load(folder / "c.json")


words = st.sampled_from(["left", "same", "right", " Left", "</think>", "", "é", "50"])
replies = st.builds(
    changed,
    st.just({"probabilities": {"left": 60, "same": 10, "right": 30}, "reason": "x", "answer": 1}),
    st.integers(0, 9),
    values,
).map(json.dumps)
tokens = st.builds(Token, words, st.lists(st.tuples(words, st.floats(max_value=1)), max_size=3))


@settings(max_examples=60 * TIMES)
@given(replies | words, st.lists(tokens, max_size=2))
def test_any_reply_is_a_sound_answer_or_a_failure(text, tokens):
    reply = ChatReply(text, tokens=tokens)
    vote = read_vote(Vocabulary(("left", "same", "right"), "Which?"), True, reply)
    if vote.chances is not None:
        assert min(vote.chances) >= 0 and sum(vote.chances) == pytest.approx(1)
    assert (vote.kind == "answered") == (vote.chances is not None or vote.choice is not None)
    ratings = read_ratings(["left", "answer"], reply).ratings or []
    assert all(rating is None or 0 <= rating <= 100 for rating in ratings)
