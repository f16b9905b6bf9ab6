import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pandas as pd
import pytest

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.datasets.tables import read_table
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.study_file import load_study
from tests.web.people import Person, filled_in, stored_answers, through_a_kill


def test_people_get_the_trials_and_labels_of_personas(serve, photo_folder):
    serving = serve()
    about = {"gender": "female", "country": "USA", "education": "Masters degree", "city": "=1+1"}
    Person(serving.url, income_group="USD$50,000 - USD$74,999", **about).until("finished")
    Person(serving.url, country="Kenya", income_group="upper").until("trial").send()

    responses = streetpanel.read_votes(serving.folder)
    design = Design(load_study(photo_folder, questions=["safe"], pairs_per_question=2), 2, 8)
    expected = [[f"p{image}" for image in trial.images] for trial in design.trials(0)[:3]]
    assert responses.votes[["left", "right"]].to_numpy().tolist() == expected
    assert responses.synthetic is None
    assert (responses.votes["seconds"] == 1.5).all()
    first, second = responses.participants.to_dict("records")
    assert first.items() >= (about | {"income_group": "middle", "finished": True}).items()
    assert (first["education_group"], first["extraversion"]) == ("postgraduate", 3)
    assert (second["gender"], second["income_group"]) == ("Prefer not to say", "upper")
    assert pd.isna(second["education"]) and not second["finished"]
    assert len(streetpanel.score(serving.folder)) > 0
    counts = streetpanel.status(serving.folder).iloc[0]
    assert counts[["votes", "pending", "finished", "unfinished"]].tolist() == [3, 1, 1, 1]

    serving.stop()
    assert "synthetic" not in (serving.folder / "votes.csv").read_text()
    assert "'=1+1" in (serving.folder / "participants.csv").read_text()
    assert not list(serving.folder.glob("run.db-*"))


def test_declining_stores_nothing(serve):
    serving = serve()
    person = Person(serving.url + "?PROLIFIC_PID=shy")
    person.send(step="decline")
    assert "not taking part" in person.page
    assert streetpanel.status(serving.folder)["consented"][0] == 0


def test_declining_in_another_tab_does_not_deny_what_is_stored(serve):
    person = Person(serve().url).until("trial")
    assert person.send(step="decline") == 200 and "are kept" in person.page


def test_a_step_that_is_sent_again_counts_once(serve):
    serving = serve()
    person = Person(serving.url)
    while person.screen != "finished":
        form = filled_in(person.page)
        with ThreadPoolExecutor(3) as pool:
            replies = pool.map(lambda data: person.browser.post(person.url, data=data), [form] * 3)
        assert {reply.status_code for reply in replies} == {200}
        person.send(form, answer="right")
    assert stored_answers(serving.folder) == {0: "left", 1: "left"}
    assert streetpanel.status(serving.folder)["consented"][0] == 1


@pytest.mark.parametrize(
    ("screen", "wrong"),
    [
        ("about", [{"gender": "robot"}, {"household_size": "0"}, {"city": "x" * 101}]),
        ("personality", [{"bfi_3": "6"}, {"bfi_10": ""}]),
        ("trial", [{"answer": "equal"}, {"answer": "1"}, {"seconds": "nan"}, {"seconds": "x"}]),
    ],
)
def test_an_answer_that_is_not_on_offer_is_asked_again(serve, screen, wrong):
    serving = serve(study={"ties": False})
    person = Person(serving.url).until(screen)
    for change in wrong:
        assert (person.send(**change), person.screen) == (422, screen)
    assert not stored_answers(serving.folder)


def test_no_trial_can_be_skipped(serve):
    person = Person(serve().url).until("trial")
    assert person.send(trial="1") == 409


def test_the_last_place_goes_to_one_person(serve):
    serving = serve(n=2, completion_code="DONE", screen_out_code="FULL")
    people = [Person(serving.url).until("about") for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        pages = [person.page for person in pool.map(lambda own: own.until("finished"), people)]
    assert sorted(("DONE" in page, "FULL" in page) for page in pages) == (
        [(False, True)] * 4 + [(True, False)] * 2
    )
    assert Person(serving.url).screen == "screened-out"


def test_quotas_by_attribute(serve):
    quotas = {"gender": {"wimmen": 0}}
    with pytest.raises(StreetpanelError, match="nobody can answer 'wimmen'"):
        serve(quotas=quotas)
    with pytest.raises(StreetpanelError, match="'gender' is not asked"):
        serve(quotas=quotas, about=["country"])
    serving = serve(n=4, quotas={"gender": {"Female": 0.25}}, where={"country": "United States"})
    arrivals = [("female", "USA"), ("female", "USA"), ("male", "Peru"), ("non-binary", "USA")]
    people = [Person(serving.url, gender=g, country=c).until("trial") for g, c in arrivals]
    assert [person.screen for person in people] == ["trial", *["screened-out"] * 2, "trial"]
    people[1].send(filled_in(people[0].page) | {"step": "about", "gender": "male"})
    assert people[1].reload().screen == "screened-out"
    assert serving.tables().participants["gender"].tolist() == ["female", "non-binary"]


def test_a_held_place_expires(serve):
    serving = serve(n=1, about=[], hold_minutes=0.002)
    slow = Person(serving.url).until("trial")
    time.sleep(0.15)
    assert slow.send() == 200  # nobody has taken it
    time.sleep(0.15)
    assert Person(serving.url).until("finished").screen == "finished"
    assert (slow.send(), slow.screen) == (409, "screened-out")
    assert len(stored_answers(serving.folder)) == 3


def test_the_code_comes_only_at_the_end(serve):
    link = "https://panel.example/done?cc=SECRET&who={id}"
    serving = serve(id_parameter="RID", completion_code="SECRET", completion_url=link)
    for query in ("", "?RID=", "?RID={{%25RID%25}}"):
        assert Person(serving.url + query).reply.status_code == 400
    person = Person(serving.url + "?RID=a%2Fb")
    while person.screen != "finished":
        assert "SECRET" not in person.page
        person.send()
    assert "cc=SECRET&amp;who=a%2Fb" in person.reload().page
    serving.stop()
    assert read_table(serving.folder / "completions.csv")["panel_id"].tolist() == ["a/b"]
    assert "a/b" not in (serving.folder / "participants.csv").read_text()


def test_unfinished_and_hasty_people_can_be_excluded(serve):
    serving = serve(study={"min_seconds": 2}, about=[], exclude_unfinished=True)
    Person(serving.url).until("finished")
    Person(serving.url).until("trial").send()
    hasty = Person(serving.url).until("trial")
    hasty.send(seconds="0.3"), hasty.send(seconds="")
    tables = serving.tables()
    assert tables.participants["excluded_for"].fillna("").tolist() == ["", "unfinished", "too fast"]
    assert set(tables.votes["participant"]) == {"person-1"}


def test_subgroups_of_a_running_survey(serve):
    serving = serve(about=["gender"], study={"pairs_per_question": 5})
    for gender in ("female", "male") * 3:
        Person(serving.url, gender=gender).until("finished")
    Person(serving.url, gender="male").until("trial")
    assert "safe" in streetpanel.subgroups(serving.folder, by="gender")["question"].tolist()


def test_adaptive_pairs(serve):
    serving = serve(n=6, study={"pairing": "adaptive"}, about=[])
    assert {Person(serving.url).until("finished").screen for _ in range(6)} == {"finished"}


def test_a_survey_resumes_but_never_as_another(serve):
    first = serve()
    person = Person(first.url).until("trial")
    person.send()
    images = person.images
    first.stop()
    port = httpx.URL(first.url).port
    second = serve(port=port, n=9, title="A new title")
    assert person.reload().images == images
    with pytest.raises(StreetpanelError, match="another --port"):
        serve(port=port, out="other")
    second.stop()
    with pytest.raises(StreetpanelError, match="seed was 0"):
        serve(study={"seed": 1})


def test_in_a_notebook_the_call_returns(photo_folder, tmp_path):
    async def cell():
        with streetpanel.serve(photo_folder, tmp_path / "run", port=0) as serving:
            return serving.url, Person(serving.url).screen

    with ThreadPoolExecutor(1) as kernel:
        url, screen = kernel.submit(asyncio.run, cell()).result()
    assert url.startswith("http://127.0.0.1:") and screen == "consent"


def test_200_people_lose_no_answer_to_a_kill(photo_folder, tmp_path):
    (study := tmp_path / "study.toml").write_text(
        'images = "photos"\nquestions = ["safe"]\npairs_per_question = 2\nfieldwork.about = []'
    )
    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's event loop
        fieldwork = through_a_kill(study, tmp_path / "run", 400, size=200, seconds_to_think=0.2)
        crowd, lost = apart.submit(asyncio.run, fieldwork).result()
    assert not lost and crowd.retries and crowd.ends == {"finished": 200}
    assert stored_answers(tmp_path / "run") == crowd.acknowledged
    votes = read_table(tmp_path / "run" / "votes.csv")
    assert votes["participant"].value_counts().tolist() == [2] * 200


def test_people_who_have_only_consented_are_not_replaced_by_a_run(serve, photo_folder, fake_model):
    with serve() as serving:
        Person(serving.url).until("trial")
    with pytest.raises(StreetpanelError, match="holds a run that differs"):
        streetpanel.run(photo_folder, serving.folder, n=2)
    assert streetpanel.status(serving.folder)["consented"][0] == 1
