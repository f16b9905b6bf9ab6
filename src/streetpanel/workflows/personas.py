"""Building a study's panel, and the commands `personas` and `fit-population`."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from streetpanel.core.outputs import OwnFile
from streetpanel.datasets.census_files import read_census
from streetpanel.datasets.respondents import read_respondents
from streetpanel.datasets.tables import Sources
from streetpanel.errors import StreetpanelError, first_problem
from streetpanel.messages import say, warn
from streetpanel.personas import PanelSettings, Persona, Population, personas_table, sample
from streetpanel.personas.categories import specs_label, stands_for
from streetpanel.personas.census import Census, CensusTable
from streetpanel.personas.census_sampling import CensusPopulation
from streetpanel.personas.identifying import without_identifiers
from streetpanel.personas.population import fitted_population
from streetpanel.personas.sampling import Quotas, panel_generator
from streetpanel.personas.selection import Where, keep_matching, resolve
from streetpanel.text import folded, several

DEFAULT_PANEL_SIZE = 1000


def sample_personas(
    n: int | None = None,
    *,
    seed: int = 0,
    out: str | Path | None = None,
    where: Where | None = None,
    quotas: Quotas | None = None,
    population: str | Path | None = None,
    census: Sources | None = None,
    include_columns: str | Sequence[str] = (),
    force: bool = False,
) -> pd.DataFrame:
    """A table of `n` synthetic people (1,000 by default), also written to `out` if that is given.

    `population` is a population file, or respondents to fit one to. The default is SPECS's.
    `include_columns` names those of theirs to use although they could identify someone.
    `census` is a file or data frame of counts or shares to match, or a list of them.
    `where` is as {"country": ["Chile", "USA"], "openness": "4..5"}, and `quotas` has shares or
    counts, as {"gender": {"female": 0.6, "male": 0.4}}. `force` lets it replace any file.
    """
    selection = {"where": where or {}, "quotas": quotas or {}, "census": census}
    try:
        settings = PanelSettings.model_validate(
            {**selection, "source": population, "include_columns": include_columns}
        )
    except ValidationError as error:
        raise StreetpanelError(f"{first_problem(error)}.") from error
    inputs = [population, *settings.census_files]
    file = OwnFile(out, "personas", force=force, inputs=inputs) if out else None
    table = personas_table(build_panel(settings, n, seed))
    if file:
        file.write(table)
    return table


def fit_population(
    respondents: str | Path,
    *,
    out: str | Path,
    include_columns: str | Sequence[str] = (),
    force: bool = False,
) -> pd.DataFrame:
    """Fit a population to a respondents file, a SPECS folder or "specs", and save it as JSON.

    Returns its one-way tables: `country, attribute, value, respondents, share`. `include_columns`
    and `force` are as for `sample_personas`.
    """
    file = OwnFile(out, "fit-population", force=force, inputs=[respondents], is_json=True)
    if file.path.suffix.lower() != ".json":
        raise StreetpanelError(f"A population is a JSON file. End the name {out} with .json.")
    population = _fitted_to(respondents, include_columns)
    with file.filling() as draft:
        population.save(draft)
    people = sum(stratum.respondents for stratum in population.strata)
    say(f"Fitted a population of {people:,} and wrote it to {out}.")
    return _one_way_tables(population)


def build_panel(
    settings: PanelSettings, n: int | None, seed: int, fitted: Sequence[CensusTable] = ()
) -> list[Persona]:
    """The people of a study. With no `n`: 1,000 sampled ones, or everyone in a personas file.

    `fitted` has the groups that a calibration was fitted to. They are the margins of sampled
    people in any attribute that the user's own files do not give.
    """
    if settings.personas is None:
        return _sampled(settings, DEFAULT_PANEL_SIZE if n is None else n, seed, fitted)
    listed = read_respondents(settings.personas, settings.include_columns)
    people = keep_matching(listed.as_they_are(settings.personas), settings.where)
    people = without_identifiers(people, settings.include_columns, str(settings.personas))
    if n is None:
        return people
    if n > len(people):
        raise StreetpanelError(
            f"A panel of {n:,} is more than the {len(people):,} that {settings.personas} offers. "
            "Ask for fewer, or give the file as 'source' to sample people like them."
        )
    chosen = panel_generator(n, seed).choice(len(people), size=n, replace=False)
    return [people[at] for at in sorted(chosen)]


def _sampled(
    settings: PanelSettings, n: int, seed: int, fitted: Sequence[CensusTable]
) -> list[Persona]:
    population, census = _population(settings), census_of(settings)
    own = {stands_for(name) or folded(name) for name in population.values() if settings.source}
    counted = {stands_for(name) or folded(name) for name in census.margins}
    for table in fitted:
        meant = {stands_for(name) or folded(name) for name in table.attributes}
        if len(meant) > 1 and meant.isdisjoint(own | counted):
            census = replace(census, tables=(*census.tables, table))
        elif len(table.attributes) == 1 and meant.isdisjoint(own):
            census = census.with_margin(
                name := table.attributes[0], dict(table.margin(name).items())
            )
    if not census.tables:
        return sample(population, n, seed, settings.where, settings.quotas)
    # SPECS's countries and cities are not those of a census, unless the user asks for them.
    is_elsewhere = bool(settings.census) and settings.source is None
    chosen_by = {*map(folded, (*settings.where, *settings.quotas))}
    unknown = {"city"} - chosen_by if is_elsewhere else ()
    people = CensusPopulation(census, population, anywhere=is_elsewhere, unknown=unknown)
    if settings.census:
        say(" ".join(people.described(settings.source.name if settings.source else "SPECS")))
    return people.sample(n, seed, settings.where, settings.quotas)


def census_of(settings: PanelSettings) -> Census:
    """Without the children whom `where` does not ask for, and in any country that it names."""
    if not settings.census:
        return Census()
    census = read_census(settings.census)
    age = census.standing_for("age_group") or ""
    on_age = {
        name: wanted for name, wanted in settings.where.items() if folded(name) == folded(age)
    }
    wanted = resolve(on_age, {age: [*census.margins.get(age, ())]}).get(age, ())
    census = census.of_adults([*map(str, wanted)])
    named = {folded(name): each for name, each in {**settings.quotas, **settings.where}.items()}
    if "country" in named and not (settings.source or census.standing_for("country")):
        given = named["country"]
        countries = map(str, given if isinstance(given, list | dict) else [given])
        census = census.with_margin("country", {specs_label("country", c): 1 for c in countries})
    return census


def _fitted_to(source: str | Path, include_columns: str | Sequence[str]) -> Population:
    """Fitted to respondents, or to a table of their counts."""
    included = several(include_columns)
    people, credit, weighted_by, weights = read_respondents(source, included, in_each_group=True)
    groups = []
    if weights is not None:
        warn(f"{source}: taking {weighted_by} as weights, to a total of {weights.counts.sum():,}.")
        groups = list(itertools.compress(people, weights.people > 1))
    if groups:
        say(f"To give such people the other attributes of SPECS too, give {source} as --census.")
    # Listed several times, a group's values are not taken for one household's own.
    people = without_identifiers([*people, *groups * 4], included, str(source))[: len(people)]
    return fitted_population(people, credit, weights)


def _population(settings: PanelSettings) -> Population:
    if (source := settings.source) is None:
        return Population.specs()
    if source.suffix.lower() == ".json":
        return Population.load(source)
    return _fitted_to(source, settings.include_columns)


def _one_way_tables(population: Population) -> pd.DataFrame:
    rows = []
    for stratum in population.strata:
        countries = (t.values("country")[0] for t in stratum.tables if "country" in t.attributes)
        country, total = next(countries, None), stratum.respondents
        for table in stratum.tables:
            for name in (name for name in table.attributes if name != "country"):
                rows += [
                    (country, name, None if value is None else str(value), count, count / total)
                    for value, count in zip(table.values(name), table.counts, strict=True)
                ]
    keys = ["country", "attribute", "value"]
    table = pd.DataFrame(rows, columns=[*keys, "respondents", "share"])
    return table.groupby(keys, sort=False, dropna=False, as_index=False).sum()
