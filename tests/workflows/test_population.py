import numpy as np
import pytest

from streetpanel.errors import StreetpanelError
from streetpanel.personas import Population
from streetpanel.workflows.personas import sample_personas
from streetpanel.workflows.population import fit_population


def test_the_shipped_population_is_what_the_command_derives(specs_folder, tmp_path):
    fit_population(specs_folder, out=tmp_path / "p.json")
    derived, shipped = Population.load(tmp_path / "p.json"), Population.specs()
    assert derived.credit == shipped.credit
    for ours, theirs in zip(derived.strata, shipped.strata, strict=True):
        assert (ours.respondents, ours.tables) == (theirs.respondents, theirs.tables)
        # Another machine may round the last decimal the other way.
        np.testing.assert_allclose(ours.correlations, theirs.correlations, atol=0.0011)


def test_a_saved_population_samples_like_its_respondents_file(tmp_path):
    people, saved = tmp_path / "people.csv", tmp_path / "p.json"
    people.write_text("country,education\nKenya,Masters degree\nKenya,Other\nKenya,Other\nPeru,\n")
    shares = fit_population(people, out=saved).set_index(["country", "attribute", "value"])
    assert shares.loc["Kenya", "education_group", "other"].tolist() == pytest.approx([2, 2 / 3])
    assert sample_personas(20, population=saved).equals(sample_personas(20, population=people))


def test_the_respondents_file_cannot_be_overwritten_by_mistake(tmp_path):
    with pytest.raises(StreetpanelError, match=r"with \.json"):
        fit_population(tmp_path / "people.csv", out=tmp_path / "people.csv")
