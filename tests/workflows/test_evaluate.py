import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.cli import app
from streetpanel.core.responses import Provenance, Responses
from tests.evaluation.panels import as_table, one, rated, survey, true_utilities, without_places
from tests.provider import Provider, Reply
from tests.workflows.saved import assert_loads_and_saves

TRUTH = true_utilities(0, images=60, spread=1.0)


def people(utilities=TRUTH, size=400, seed=1):
    side = survey(seed, utilities, size)
    gender = np.where(np.arange(size) % 2, "female", "male")
    return replace(side, participants=side.participants[["participant"]].assign(gender=gender))


def panel(utilities=TRUTH, size=400, **made):
    return replace(people(utilities, size, seed=2), name="panel", synthetic=Provenance(**made))


def contrary_women(side):
    women = side.votes["participant"].str[1:].astype(int) % 4 == 1
    flipped = side.votes["choice"].replace({"left": "right", "right": "left"})
    votes = side.votes.filter(regex="^(?!p_)").assign(
        choice=side.votes["choice"].mask(women, flipped)
    )
    gender = np.where(np.arange(len(side.participants)) % 4 == 1, "female", "male")
    return replace(side, votes=votes, participants=side.participants.assign(gender=gender))


def evaluate(*sides, **options):
    return streetpanel.evaluate(*sides, shuffles=99, **options)


def test_a_faithful_panel_is_trusted_and_its_figures_are_the_plain_ones():
    result = evaluate(panel(), people())
    assert result.verdict.headline == "Yes: these votes rank the images much as people do."
    ours, theirs = (
        streetpanel.score(side, "q").set_index("image")["score"] for side in (panel(), people())
    )
    figures = result.metrics
    assert figures["r"]["value"] == pytest.approx(ours.corr(theirs))
    assert figures["tie_rate"]["value"] == (panel().votes["choice"] == "equal").mean()
    assert figures["tie_rate"]["ceiling"] == (people().votes["choice"] == "equal").mean()
    accuracy = figures["accuracy_two_way"]
    assert accuracy["baseline"] == 0.5 < accuracy["low"] < accuracy["value"] < accuracy["high"]
    groups = result.group_accuracy
    assert np.average(groups["value"], weights=groups["n"]) == pytest.approx(accuracy["value"])
    assert figures["questions"]["safe"]["trust"] == "close"
    assert "Yes: these votes" in result._repr_html_()


@pytest.mark.parametrize(
    ("run", "opening"),
    [
        (panel(-TRUTH), "No: these votes run against"),
        (panel(0 * TRUTH, 1500), "These votes carry no information"),
        (panel(TRUTH + 1.3 * true_utilities(5, 60, spread=1.0)), "As a rough guide only"),
        (panel(true_utilities(7, 60, spread=1.0)), ("No: ", "Not shown: ")),
        (panel(size=3), "There is too little in common"),
    ],
)
def test_the_verdict_claims_no_more_than_the_data(run, opening):
    assert evaluate(run, people()).verdict.headline.startswith(opening)


def test_a_model_that_always_says_left_is_not_graded():
    run = panel(size=60)
    verdict = evaluate(replace(run, votes=run.votes.assign(choice="left")), people()).verdict
    assert verdict.tone == "bad" and "on the left won 300 of 300" in verdict.reason
    assert "On which questions" not in verdict.points
    assert "to 100%) of the rest" in verdict.points["Ties and sides"]


def test_a_hosted_run_s_failures_are_told(tmp_path, monkeypatch):
    for at in range(4):
        Image.new("RGB", (256, 192), (60, 60 * at, 60)).save(tmp_path / f"s{at}.png")
    how = {"ask": "pair", "elicitation": "sampled", "questions": ["green"], "check": False}
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", provider.key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        provider.script = lambda call: Reply(refusal="No.") if "woman" in call.text else None
        run = streetpanel.run(tmp_path, out=tmp_path / "run", model="openai:gpt-6-luna", n=4, **how)
    refused = sum("woman" in call.text for call in provider.calls)
    (notice,) = evaluate(run).metrics["verdict"]["notices"]
    assert f"{refused} of {len(provider.calls)} trials failed" in notice
    alone = (run.folder / "votes.csv").rename(tmp_path / "votes.csv")
    (notice,) = evaluate(alone).metrics["verdict"]["notices"]
    assert "cannot be marked as assumed" in notice


def test_a_panel_that_knows_only_the_city_is_not_trusted():
    city = pd.Series(2.0 * (np.arange(60) % 4), TRUTH.index)
    other = true_utilities(7, 60, spread=1.0)
    result = evaluate(panel(other.add(city, axis=0)), people(TRUTH.add(city, axis=0)))
    assert result.metrics["r"]["low"] > 0.5
    assert result.metrics["trust"] in ("unproven", "none")


@pytest.mark.parametrize(
    ("in_people", "in_panel", "put_in", "said"),
    [
        (True, True, False, "Reproduced: taste by gender (safe)"),
        (True, True, True, "Matched only because it was put in: taste by gender (safe)"),
        (True, False, False, "Missed: taste by gender (safe)"),
        (False, True, False, "Invented: taste by gender (safe)"),
        (False, True, True, "Invented because it was put in: taste by gender (safe)"),
    ],
)
def test_the_verdict_says_what_became_of_an_effect(in_people, in_panel, put_in, said):
    run = panel(assumed_effects=frozenset({("gender", "taste")} if put_in else ()))
    sides = ((run, in_panel), (people(), in_people))
    result = evaluate(*(contrary_women(side) if planted else side for side, planted in sides))
    words = result.verdict.points["For whom"]
    assert said in words
    assert ("Do not use these votes to compare groups" in words) != said.startswith("Reproduced")
    assert result.metrics["caricature_ratio"]["assumed"] == (put_in and in_people)


def test_a_source_alone_gets_its_own_analyses():
    result = evaluate(contrary_women(people()))
    assert "Found: taste by gender (safe)" in result.verdict.points["For whom"]
    assert result.metrics["r"]["value"] is None
    assert not result.metrics["synthetic"]
    unchecked = evaluate(panel())
    assert "not been checked against people" in unchecked.verdict.headline
    assert unchecked.metrics["accuracy_two_way"]["value"] is None


def test_a_pilot_is_not_compared_with_its_own_participants():
    study = people()
    pilot = replace(study, name="pilot", votes=study.votes[:1000])
    result = evaluate(pilot, study)
    assert result.metrics["accuracy_three_way"]["n"] == 1000
    assert "all else by those 200 participants" in result.metrics["caveats"][0]["text"]
    assert "same votes" in evaluate(study, study).caveats[0]


def test_absolute_scores_keep_their_level_and_relative_ones_are_granted_it():
    reference = without_places(people())
    best = streetpanel.score(reference, "q").nlargest(20, "score")[["image", "question", "score"]]
    lead = best["score"].mean() - streetpanel.score(reference, "q")["score"].mean()

    def gap(scores, **made):
        published = scores.assign(by="All", country="All", group="All", comparisons=np.nan)
        run = Responses(name="rated", published=published, published_method="q")
        table = evaluate(replace(run, synthetic=Provenance(**made)), reference).magnitude
        return one(table, role="run", figure="median_gap", city="All")["value"]

    centred = best.assign(score=best["score"] - lead)
    assert gap(centred) == pytest.approx(0, abs=1e-9)
    assert gap(centred, absolute=frozenset({"safe"})) == pytest.approx(-lead)


def test_pairs_that_were_not_random_are_not_scored_by_q():
    run = replace(panel(), pairing="adaptive", knows_sides=False)
    result = evaluate(run, people())
    utilities = streetpanel.score(run).set_index("image")
    assert set(utilities["method"]) == {"bradley-terry"}
    shown = result.image_scores.set_index("image")["score"]
    assert shown.to_numpy() == pytest.approx(utilities["score"][shown.index].to_numpy())
    for figure in ("median_shift", "spread_ratio", "image_agreement"):
        assert "not random" in result.metrics[figure]["reason"]
    assert result.metrics["left_share"]["value"] is None


def test_ratings_are_correlated_but_their_size_is_not_compared_with_q():
    table = as_table(TRUTH).assign(rating=lambda t: (3 + t["score"]).round().clip(1, 5))
    ratings = pd.concat(table.drop(columns="score").assign(participant=name) for name in "abcde")
    result = evaluate(panel(), ratings)
    assert result.metrics["r"]["value"] > 0.8
    assert result.magnitude["value"].isna().all()


def test_ratings_are_graded_and_described_as_ratings():
    alone = evaluate(rated(0, TRUTH))
    assert alone.verdict.headline == "These people's mean ratings are stable."
    assert "1,800 ratings by 30 participants" in alone.verdict.points["What this rests on"]
    result = evaluate(replace(rated(0, TRUTH, name="run"), synthetic=Provenance()), rated(0, TRUTH))
    assert result.verdict.headline.startswith("Yes: these ratings rank")
    assert 0.9 < result.metrics["r"]["ceiling"] < 1
    assert result.verdict.points["Size of the scores"].startswith("No bias is shown.")
    assert "1,800 synthetic ratings by 30 personas" in result.metrics["methods"]
    assert "vote" not in result.metrics["methods"].partition("Intervals")[0]


def test_a_saved_evaluation_loads_whole_and_marks_only_synthetic_rows(tmp_path):
    result = evaluate(panel(size=100), people(size=100), tmp_path / "first")
    assert_loads_and_saves(result, tmp_path / "second")
    assert streetpanel.load(result.folder).verdict == result.verdict
    marks = result.panel_fidelity.groupby("role")["synthetic"].mean()
    assert marks.to_dict() == {"baseline": 0, "gap": 1, "human": 0, "run": 1}


def test_the_command_reads_the_humans_file_with_its_options_and_writes_strict_json(tmp_path):
    run, humans, out = (tmp_path / name for name in ("run.csv", "humans.csv", "out"))
    panel().votes.assign(synthetic=True).to_csv(run, index=False)
    coded = people().votes.iloc[:, :5].replace({"choice": {"left": 7, "equal": 8, "right": 9}})
    coded.to_csv(humans, index=False)
    codes = ["--codes", "left=7,equal=8,right=9"]
    said = CliRunner().invoke(
        app, ["evaluate", str(run), "--against", str(humans), "--out", str(out), *codes]
    )
    assert said.exit_code == 0, said.output
    assert said.stdout.startswith("Yes: these votes")
    metrics = json.loads((out / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert metrics["version"] == 1
    assert metrics["r_within_city"]["value"] is None
    assert "cities are not known" in metrics["r_within_city"]["reason"]
    assert all(pd.read_csv(path)["synthetic"].any() for path in out.glob("*.csv"))

    with pytest.raises(StreetpanelError, match="an input, and would be lost"):
        evaluate(out / "image_scores.csv", out=out)
    evaluate(coded.assign(choice=people().votes["choice"]), out=out)
    assert not (out / "image_scores.csv").exists()
    assert "Synthetic data" not in (out / "report.html").read_text()


@pytest.mark.parametrize("name", ["run.db", "report.html", "metrics.json", "groups.csv"])
def test_files_of_others_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(StreetpanelError, match="would be lost"):
        evaluate(people(), out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_unknown_grouping_is_refused():
    with pytest.raises(StreetpanelError, match="no attribute 'gendre'"):
        evaluate(panel(), people(), by="gendre")


def test_specs_alone_gives_the_papers_findings(specs_folder):
    result = evaluate(specs_folder, by="gender")
    words = result.verdict.points["Other models"]
    assert all(
        shift in words for shift in ("+14.9% on safe", "+70.5% on lively", "32.1% on boring")
    )
    assert "depressing" not in words
    welch = one(result.effects, country="All", question="safe", test="welch")
    assert welch["p"] == pytest.approx(0.013, abs=5e-4)
    assert all(len(table) for table in (result.residents, result.fits, result.place_tests))


def test_sizes_are_compared_only_with_scores_that_are_known_to_be_q():
    def sizes(run, reference):
        return evaluate(run, reference).verdict.points["Size of the scores"]

    plain = as_table(TRUTH).assign(score=lambda table: 4 + np.tanh(table["score"]))
    ours = plain.assign(score=plain["score"] + np.resize([0.4, 0.6, 0.8], len(plain)))
    stated, shares = plain.assign(method="q"), ours.assign(score=ours["score"] / 10)
    assert "add a column `method`" in sizes(ours.assign(method="q"), plain)
    assert "add a column `method`" in sizes(shares, stated)
    assert "by mean, and not on Q's scale" in sizes(ours.assign(method="mean"), stated)
    assert (said := sizes(ours, stated)).startswith("Scores are too high") and "to be Q" in said
    assert "to be Q" not in sizes(ours.assign(method="q"), stated)


def test_only_what_was_fitted_is_called_so_and_ratings_have_no_ties():
    def put_in(source, **made):
        made = Provenance(fitted_to="SPECS", **made)
        return evaluate(replace(source, synthetic=made)).verdict.points["Assumed, not found"]

    said = put_in(rated(0, TRUTH), assumed_effects=frozenset({("gender", "tie_rate")}))
    assert "were put in" in said and "fitted" not in said and "tie" not in said
    assert "fitted" not in put_in(panel(size=100))
    scores = streetpanel.read_votes(as_table(TRUTH))
    assert put_in(scores, absolute=frozenset({"safe"})).startswith("On safe, the level")


def test_the_page_of_ratings_has_nothing_that_takes_votes(tmp_path):
    page = evaluate(rated(0, TRUTH[["safe"]]), out=tmp_path).report.read_text()
    for absent in ("Nothing can be drawn", "Ties, sides", "single votes", "tie_habit", "#groups"):
        assert absent not in page
    assert "panel_fidelity.csv" in page
