import pytest

from streetpanel.cache import fingerprint
from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona, Population, sample
from streetpanel.prompts.templates import LANGUAGES, Form, Prompts
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.survey_engine.study import Study

ANA = Persona(
    participant="1",
    country="Chile",
    city="Santiago",
    gender="female",
    age_group="30-39",
    household_size=1,
    income_group="bottom",
    education="Masters degree",
    extraversion=5,
    neuroticism=2,
    extra=(("job", "nurse"),),
)


OWN = Prompts().of_text("Which place looks older?")


def words(persona, mode="full"):
    return Prompts().persona(persona, Study(images="x", persona=mode).shown_attributes)


def test_a_persona_in_words_whole_or_in_part():
    demographics = (
        "You are a woman in your thirties who lives in Santiago, Chile. "
        "You have a master's degree. You live alone. "
        "Your household income is low for your country. "
        "Your job is nurse."
    )
    personality = "By nature you are very outgoing and fairly relaxed."
    assert words(ANA) == f"{demographics} {personality}"
    assert words(ANA, "demographics") == demographics
    assert words(ANA, "personality") == personality
    assert words(ANA, "none") == ""


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_code_or_gap_shows_in_any_sampled_persona(language):
    prompts, shown = Prompts(), Study(images="x").shown_attributes
    for persona in sample(Population.specs(), 300, 0):
        text = prompts.persona(persona, shown, language)
        assert not any(
            code in text for code in ("None", "_", "Prefer not", " .", " ,", "bottom", "{")
        )


def test_labels_of_ones_own_are_used_as_they_are():
    persona = Persona(participant="1", gender="non-binary", country="Japan", age_group="18-20")
    assert words(persona) == "You are a non-binary person aged 18-20 who lives in Japan."


@pytest.mark.parametrize("text", ["{{ age }}", "{#", "{% raw %}", "<script>", "=1+1", "{0}"])
def test_text_stays_text(text):
    prompts = Prompts()
    persona = words(Persona(participant="1", city=text))
    wording = prompts.of_text(f"Which looks {text}?")
    shown = "".join(p for p in prompts.pair(persona, "", wording, True).parts if isinstance(p, str))
    assert f"lives in {text}." in shown and f"looks {text}?" in shown


def test_text_cannot_add_an_image():
    parts = Prompts().chat("\x000\x00", "\x001\x00", "en", Form("stated")).parts
    assert [part for part in parts if isinstance(part, int)] == [0, 1]


def test_without_ties_the_same_is_neither_offered_nor_an_option():
    prompt = Prompts().pair("", "Which?", OWN, ties=False)
    assert len(prompt.options) == 2
    assert "same" not in str(prompt)


def test_every_specs_question_has_its_own_wording():
    prompts = Prompts()
    for name, text in SPECS_QUESTIONS.items():
        assert prompts.listed(name) not in (None, prompts.of_text(text))


def test_less_reverses_a_question_of_ones_own():
    more, less = (Prompts().of_text(f"Which street looks {w} calm?") for w in ("more", "less"))
    assert "a street that looks more calm" in more.caption_high
    assert less == more.reversed()


@pytest.mark.parametrize(
    "text",
    [
        "Which place is not safe?",
        "Which place would you avoid?",
        "Which is greener and less noisy?",
        "Which place looks safer for less confident cyclists?",
        "Rate this.",
    ],
)
def test_a_question_that_could_be_misread_has_no_wording_but_that_of_its_ends(text):
    assert Prompts().of_text(text) is None
    wording = Prompts().of_ends(text, ["a", "b"], ["c", "d", "e"])
    assert (wording.caption_high, wording.caption_low) == (("a", "b"), ("c", "d", "e"))
    assert wording.ask_low == ("Does this photo show c?",)


def test_a_question_about_one_image_is_read_like_a_comparison():
    assert Prompts().of_text("How older does this street look?") == OWN
    assert Prompts().of_text("How noisy is this place?").ask_high == (
        "Would you say this place is noisy?",
    )


def test_an_own_template_replaces_ours_and_changes_the_version(tmp_path):
    (tmp_path / "persona.jinja").write_text("Eres de {{ country }}.")
    prompts = Prompts(tmp_path)
    assert prompts.persona(ANA, ["country"]) == "Eres de Chile."
    assert prompts.version.startswith("v1+edited.")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pair.jinja", "{{ left_image }} {{ nonsense }}", "'nonsense' is undefined"),
        ("pair.jinja", "\n{% if %}", "pair.jinja, line 2"),
        ("pair.jinja", "{{ left_image }}", "left_image and right_image, once each"),
        ("pair.jinja", "{{ left_image }}{{ right_image }}", "list of 3 different words"),
        ("pair.jinja", "{{ question.__class__.__mro__ }}", "unsafe"),
        ("pairs.jinja", "", "Did you mean 'pair.jinja'"),
    ],
)
def test_a_broken_template_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(StreetpanelError, match=message):
        Prompts(tmp_path).pair("", "Which?", OWN, True)


def test_the_shipped_files_change_only_with_their_version():
    prompts = Prompts()
    assert (prompts.version, fingerprint(prompts.files)[:12]) == ("v1", "2619fc5f7bb8")
