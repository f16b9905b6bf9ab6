import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streetpanel.prompts
from streetpanel.agents.backends.local.sentences import DEFAULT_SENTENCE_MODEL, LocalSentenceModel
from streetpanel.qualities.entries import bank
from streetpanel.qualities.matching import Match, match, nearest
from streetpanel.specs_survey import SPECS_QUESTIONS
from tests.fakes import UnrelatedSentences

QUESTIONS = [
    (text, Match(name, is_reversed))
    for name, entry in bank().items()
    for is_reversed, texts in ((False, entry.more), (True, entry.less))
    for text in texts
]
QUALIFIERS = ["from earthquakes", "for pigeons", "in winter", "on Sundays", "to invest in"]


class NoEncoder:
    def embed(self, texts):
        raise AssertionError("The lists should have been enough.")


class Dictionary:
    """An encoder that adds up words, and to which some words are the same as others."""

    def __init__(self, **same):
        self.same, self.rows = same, {}

    def embed(self, texts):
        rows = np.array([sum(map(self.row, text.lower().strip("?").split())) for text in texts])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def row(self, word):
        if word not in self.rows:
            self.rows[word] = UnrelatedSentences().embed([self.same.get(word, word)])[0]
        return self.rows[word]


WORDS = Dictionary()


def said(found):
    return found and "-" * found.is_reversed + found.name


def test_each_question_of_the_bank_means_itself():
    assert [text for text, meant in QUESTIONS if match(text, NoEncoder()) != meant] == []


def test_a_negated_question_is_reversed_or_refused():
    negated = [
        (text.replace(word, negation, 1), meant)
        for text, meant in QUESTIONS
        for word, negation in [(" more ", " less "), (" would you ", " wouldn't you ")]
        if word in text
    ]
    found = [(text, match(text, WORDS), meant) for text, meant in negated[::3]]
    assert [text for text, each, meant in found if each == meant] == []
    opposites = [each == (meant.name, not meant.is_reversed) for _, each, meant in found]
    assert np.mean(opposites) > 0.7


@given(
    st.sampled_from(QUESTIONS),
    st.sampled_from(QUALIFIERS),
    st.sampled_from(["{} {}?", "{} ({})?", "{}, i.e. {}?", "{}? We mean {}."]),
)
def test_a_question_with_a_qualifier_is_refused(question, qualifier, form):
    assert match(form.format(question[0].rstrip("?"), qualifier), WORDS) is None


@settings(max_examples=100)
@given(
    st.text()
    | st.lists(
        st.sampled_from(["not", "safe", "1 =", ",", "5", "不", "安全", "*", "|", "-free"])
    ).map(" ".join)
)
def test_any_text_is_matched_or_refused(text):
    found = match(text, WORDS)
    assert found is None or found.name in bank()


@pytest.mark.parametrize("code", ["es", "nl"])
def test_the_questions_of_specs_mean_themselves_in_each_of_its_languages(code):
    path = Path(streetpanel.prompts.__file__).with_name("v1") / f"{code}.toml"
    asked = tomllib.loads(path.read_text("utf-8"))["questions"]
    assert {name: said(match(asked[name], NoEncoder())) for name in SPECS_QUESTIONS} == {
        name: name for name in SPECS_QUESTIONS
    }


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Which is better to walk down?", "walk"),
        ("Which looks like a nice little place to live?", "live nearby"),
        ("Where is it not unsafe?", "safe"),
        ("Where would you worry less about your safety?", "safe"),
        ("Rank them from least to most safe", "safe"),
        ("Where is safety lowest?", "-safe"),
        ("Which is not so beautiful like the other?", "-beautiful"),
        ("Which street has little vegetation?", "-green"),
        ("Which place has fewer safety concerns?", "safe"),
        ("Which area has the lower building density?", "-dense"),
        ("Which street is more litter-free?", "clean"),
        ("Q7. Rate the safety (1 = very unsafe, 5 = very safe)", "safe"),
        ("Which one is more beatiful?", "beautiful"),
        ("Which place looks safer at night?", "safe at night"),
        ("Which place looks safer from flooding?", "-flood prone"),
        ("When using your mobility aid, do you feel confident in passing this?", "passable"),
        ("Which street has the most visual richness and diversity of activities?", "complex"),
        ("Which street feels enclosed and room-like?", "enclosed"),
        ("Which street seems most disorderly?", "disorderly"),
        ("Which place looks older?", "historic"),
        ("Which street is greener (trees, grass, plants)?", "green"),
        ("Which area looks poorer, i.e. has lower household incomes?", "-wealthy"),
        ("How much public art, such as statues or mosaics, can you see?", "public art"),
        ("Upkeep refers to how well an area is looked after. Rate its upkeep.", "well maintained"),
        ("Which looks less safe? There are no right or wrong answers.", "-safe"),
        ("Which place looks safer (at night)?", "safe at night"),
        ("Which place looks less calm?", "-relaxing"),
        ("Wo möchten Sie nicht wohnen?", "-live nearby"),
        ("Wo möchten Sie wohnen?", "live nearby"),
        ("Wo würden Sie lieber nicht wohnen?", "-live nearby"),
        ("Que lugar parece menos seguro", "-safe"),
        ("Nerede yaşamak istemezsiniz?", "-live nearby"),
        ("哪个地方看起来更不安全？", "-safe"),  # noqa: RUF001
        ("どちらの通りが緑が少ないですか", "-green"),
    ],
)
def test_the_lists_need_no_encoder(text, meant):
    assert said(match(text, NoEncoder())) == meant


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Which is less?",
        "Which is greener and less noisy?",
        "Which is safer, with less traffic?",
        "Which place looks safer for less confident cyclists?",
        "Which street could use more greenery?",
        "Where would you like more benches?",
        "Where could you avoid the noise?",
        "Which is better for litter?",
        "Este lugar no parece seguro",
        "No hay ningún árbol",
        "Rate it from not safe to very safe",
        "Wo möchten Sie mehr Bäume?",
        "¿Dónde se puede evitar el tráfico?",
        "Where would you fear less for your safety?",
        "Rate the safety (1 = very safe, 5 = very unsafe)",
        "Rate the safety, where 1 is the highest",
        "Rank them from most to least safe",
        "Where would you rather walk than cycle?",
        "Which place has more beautiful people?",
        "Which street has more traffic lights?",
        "Which street has more cyclists?",
        "How old are you?",
        "How confident a cyclist are you?",
        "Rate the liveliness of this street (0 = bustling, 10 = deserted).",
        "Which is safer? Pick the other.",
        "Which is safer (least)?",
        "Which is safer? Which is cleaner and better maintained?",
        "Which is safer (cars, traffic, crossings)?",
        "Which is greener (not trees or hedges)?",
        "Which is greener (trees, hedges) in winter?",
        "Which place has more plants, i.e. factories and processing works?",
        "Rate the greenery. A low score means more trees and hedges.",
        "Think of a child aged eight. Which place would feel safer?",
        "Welche Straße ist im Winter sicherer?",
    ],
)
def test_a_question_in_doubt_is_refused(text):
    assert match(text, WORDS) is None


@pytest.mark.parametrize(
    ("text", "mistaken"),
    [
        ("Which place looks more affordable?", "wealthy"),
        ("Welcher Ort wirkt erschwinglicher?", "wealthy"),
        ("Which place looks more soundproof?", "noisy"),
        ("Which street has more litter bins?", "-clean"),
        ("Which street has more trash cans?", "-clean"),
        ("Which street has more closed shops?", "commercial"),
        ("Which street has poorer sidewalks?", "-wealthy"),
        ("Which street has more dangerous dogs?", "-dog walking"),
        ("Where would you be safe from the rain?", "safe"),
        ("Which street has 0 trees?", "trees"),
    ],
)
def test_a_related_word_does_not_pass_for_a_quality(text, mistaken):
    assert mistaken.removeprefix("-") in bank()
    misled = Dictionary(affordable="wealthy", erschwinglicher="wealthy", soundproof="noisy")
    assert said(match(text, misled)) != mistaken


def test_a_language_without_lists_needs_a_close_translation():
    model = Dictionary(kuri="which", vieta="place", atrodo="looks", saugesnė="safer")
    assert said(match("Kuri vieta atrodo saugesnė?", model)) == "safe"
    assert match("Kuri vieta atrodo saugesnė žiemos metu?", model) is None


def test_the_nearest_qualities_differ_and_the_likest_is_first():
    names = nearest("Which place has safer purple graffiti?", WORDS, 4)
    assert names[0] == "graffiti" and len(set(names)) == 4
    assert nearest("Which is safer? Set aside any graffiti.", WORDS)[0] == "safe"


def test_a_listed_question_imports_no_torch():
    program = (
        "import sys; from streetpanel.qualities.matching import match;"
        "from streetpanel.agents.backends.local.sentences import open_sentence_model as model;"
        "print(match('Quel lieu semble moins sûr ?', model()).name, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"safe", b"False"]


@pytest.mark.slow
def test_the_real_encoder_reads_other_languages_and_no_near_miss(real_model):
    model = LocalSentenceModel(real_model(DEFAULT_SENTENCE_MODEL))
    meant = {
        "Kuri vieta atrodo gražesnė?": "beautiful",
        "Kuri vieta atrodo pavojingesnė?": "-safe",
        "Kuri vieta atrodo žalesnė?": None,  # "greener", which it puts nearest to "less safe"
        "Kuri vieta atrodo saugesnė nuo žemės drebėjimų?": None,
        "Which place looks safer from earthquakes?": None,
        "Quelle rue a le plus de voitures vertes ?": None,
        "Which place has the more beautiful sky?": None,
    }
    assert {text: said(match(text, model)) for text in meant} == meant
    assert "safe" in nearest("Which place looks safer for teenagers?", model, 5)
