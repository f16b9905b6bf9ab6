"""People's effects of groups beside a synthetic panel's.

Like is compared with like: both sides are scored in one way, and tested on the groups and images
that they share. For people that may be another test than their own, so both are given.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from streetpanel.core.estimate import Estimate, Row
from streetpanel.core.responses import Responses
from streetpanel.evaluation.subgroups.cases import RATING_TESTS, Case, GroupEffect, Settings, Test
from streetpanel.evaluation.subgroups.groupings import By, Grouping, Key, keys
from streetpanel.evaluation.subgroups.samples import Cases
from streetpanel.evaluation.subgroups.tables import about_test, adjusted
from streetpanel.evaluation.subgroups.taste import departures
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.methods import BRADLEY_TERRY, SCORERS
from streetpanel.scoring.scores import ALPHA, ONE_SIDED_Z_95

_ABOUT = (
    *("by", "country", "question", "test"),
    *("assumed", "assumed_through", "method", "shared_images"),
)
_Place = tuple[Key, Test]


@dataclass(frozen=True, kw_only=True)
class _Compared:
    """One test, on what both sides share."""

    about: Row = field(default_factory=dict)
    human: GroupEffect = field(default_factory=GroupEffect)
    synthetic: GroupEffect = field(default_factory=GroupEffect)
    alike: float = math.nan
    """In standard errors, how far the groups differ in the same way on both sides."""
    reason: str | None = None


def compare_effects(
    human: Responses, synthetic: Responses, by: By = None, settings: Settings | None = None
) -> pd.DataFrame:
    """A row for each grouping, country, question and test that both sides have.

    `human_*` are people's own figures, as in `effect_table`. The verdict rests on `shared_human_*`
    and `synthetic_*`.
    """
    people = Cases(human, settings or Settings())
    in_logits = not people.settings.method and synthetic.method() == BRADLEY_TERRY
    method = BRADLEY_TERRY if in_logits else people.method
    panel = Cases(synthetic, replace(people.settings, method=method))
    groupings = people.chosen(by) if by else people.groupings.by_default()
    if not (wanted := _in_common(people, panel, groupings, named=bool(by))):
        blank = _Compared(about=dict.fromkeys(_ABOUT), reason="nothing is shared")
        return pd.DataFrame(columns=[*_row(blank, GroupEffect(), [math.nan] * 3)])

    # People's family is the same as without a panel, so it has the tests that the panel lacks too.
    family = set(people.keys(groupings))
    own: dict[_Place, GroupEffect] = {}
    found: dict[_Place, _Compared] = {}
    for key in (*wanted, *family.difference(wanted)):
        case = people[key]
        if key in family:
            own |= {(key, test): case.effect(test, sized=key in wanted) for test in case.tests}
        if key in wanted:
            fewer_images = len(wanted[key]) < len(people.shown(key.question))
            found |= _compare(key, case, panel[key], wanted[key], fewer_images, own)

    own_fdr = _adjusted(own)
    # A test on what is shared takes the place of people's own in that family.
    tested = {place: each.human for place, each in found.items() if not math.isnan(each.human.p)}
    shared_fdr = _adjusted(own | tested)
    panel_fdr = _adjusted({place: each.synthetic for place, each in found.items()})
    rows = []
    for place, both in found.items():
        # People's only country has no rows in their own table.
        whole, fdr = own.get(place, GroupEffect()), own_fdr.get(place, math.nan)
        human_fdr = shared_fdr[place] if place in tested else math.nan
        fdrs = fdr, fdr if both.human is whole else human_fdr, panel_fdr[place]
        rows.append(_row(both, whole, fdrs))
    return pd.DataFrame(rows)


def _adjusted(effects: Mapping[_Place, GroupEffect]) -> dict[_Place, float]:
    rows = [(key.country, test, effect.p) for (key, test), effect in effects.items()]
    fdr = adjusted(pd.DataFrame(rows, columns=["country", "test", "p"]))
    return dict(zip(effects, fdr, strict=True))


def _in_common(
    people: Cases, panel: Cases, groupings: list[Grouping], *, named: bool
) -> dict[Key, pd.Index]:
    """With the images that both sides have on its question. A named grouping is never dropped."""
    if not named:
        theirs = [*panel.groupings.chosen(None), *panel.groupings.few_valued()]
        groupings = [each for each in groupings if each in theirs]
    several = max(len(people.countries), len(panel.countries)) > 1
    countries = [name for name in people.countries if several and name in panel.countries]
    questions = [name for name in people.questions if name in panel.questions]
    shared = {name: people.shown(name).intersection(panel.shown(name)) for name in questions}
    return {key: shared[key.question] for key in keys(groupings, countries, questions)}


def _compare(
    key: Key,
    whole: Case,
    synthetic: Case,
    images: pd.Index,
    fewer_images: bool,
    own: Mapping[_Place, GroupEffect],
) -> Iterator[tuple[_Place, _Compared]]:
    """`whole` is people's case, which has more than these `images` if they are `fewer_images`."""
    # Published scores can't be made again, so then it is their method that both sides get.
    method = whole.method if whole.published or whole.rated else synthetic.settings.method
    changed = {
        "welch": fewer_images or method != whole.method,
        **dict.fromkeys(RATING_TESTS, fewer_images),
        "tie_rate": False,  # it uses the votes on all images
    }
    human = replace(whole, only=images, method=method) if any(changed.values()) else whole
    synthetic = replace(synthetic, only=images)
    if not synthetic.published and method in SCORERS:
        synthetic = replace(synthetic, method=method)
    for test in whole.tests:
        about = about_test(key, test, method, synthetic.assumed) | {"shared_images": len(images)}
        both = _both(test, human, synthetic, None if changed[test] else own.get((key, test)))
        yield (key, test), replace(both, about=about)


def _both(test: Test, human: Case, synthetic: Case, known: GroupEffect | None) -> _Compared:
    """`known` is people's own effect, which stands if the panel has all of its groups."""
    if reason := _obstacle(test, human, synthetic):
        return _Compared(reason=reason)
    groups = [name for name in human.eligible(test) if name in synthetic.eligible(test)]
    theirs = known if known and known.groups == groups else human.effect(test, groups)
    ours = synthetic.effect(test, groups)
    if theirs.reason or ours.reason:
        reason = f"people: {theirs.reason}" if theirs.reason else f"panel: {ours.reason}"
        return _Compared(human=theirs, synthetic=ours, reason=reason)
    if theirs.means and ours.means:
        alike = theirs.means.along(ours.means)
    else:
        alike = _tastes_alike(human, synthetic, groups)
    return _Compared(human=theirs, synthetic=ours, alike=alike)


def _obstacle(test: Test, human: Case, synthetic: Case) -> str | None:
    if human.rated != synthetic.rated:
        return "only one side rated single images"
    if test != "tie_rate" and synthetic.only is not None and synthetic.only.empty:
        return "the two share no images"
    if test == "welch" and (human.method is None or human.method != synthetic.method):
        return "the published scores' method cannot be applied to both sides"
    for side, case in (("people", human), ("panel", synthetic)):
        if reason := case.obstacle(test):
            return f"{side}: {reason}"
    if len(set(human.eligible(test)) & set(synthetic.eligible(test))) < 2:
        return "fewer than two groups are large enough on both sides"
    return None


def _tastes_alike(human: Case, synthetic: Case, groups: list[str]) -> float:
    """The covariance of the two sides' departures from one taste, with images as the units."""

    def of(case: Case) -> tuple[Floats, Floats]:
        labels, shape = case.labels(groups), (len(groups), len(case.images))
        return departures(case.counted_opinions(labels), labels, *shape, rated=case.rated)

    (n, x), (m, y) = of(human), of(synthetic)
    place = synthetic.images.get_indexer(human.images)
    theirs, ours = np.flatnonzero(place >= 0), place[place >= 0]  # the images that both have
    n, x, m, y = n[:, theirs], x[:, theirs], m[:, ours], y[:, ours]
    weight = n * m / np.maximum(n + m, 1)
    whole = np.maximum(weight.sum(axis=0), 1e-9)
    by_image = (weight * x * (y - (weight * y).sum(axis=0) / whole)).sum(axis=0)
    return float(by_image.sum() / math.sqrt(by_image @ by_image + 1e-18))


def _row(both: _Compared, own: GroupEffect, fdrs: Sequence[float]) -> Row:
    """`fdrs` are the adjusted p of people's own test, and of the two on what is shared."""
    own_fdr, human_fdr, synthetic_fdr = fdrs
    human, synthetic = both.human, both.synthetic
    real, shown = human_fdr < ALPHA, synthetic_fdr < ALPHA
    leading = synthetic.means if shown and not real else human.means
    pair = leading.extremes() if leading else None
    contrast, human_difference = human.contrast(pair)
    difference = synthetic.contrast(pair)[1]
    apart = human_difference.value < difference.low or human_difference.value > difference.high
    judged, reason = "untestable", both.reason
    if not reason:
        gaps = human.gap, synthetic.gap
        judged, reason = verdict(real, shown, *gaps, both.alike, both.about["assumed"], apart)
    if judged == "absent" and own_fdr < ALPHA:
        judged, reason = "untestable", "people's effect does not show on what the panel shares"
    return {
        **both.about,
        "verdict": judged,
        "reason": reason,
        "human_p": own.p,
        "human_fdr": own_fdr,
        **own.gap.columns("human_gap"),
        "groups": "; ".join(human.groups) or None,
        "shared_human_p": human.p,
        "shared_human_fdr": human_fdr,
        "synthetic_p": synthetic.p,
        "synthetic_fdr": synthetic_fdr,
        "direction_z": both.alike,
        **human.gap.columns("shared_human_gap"),
        **synthetic.gap.columns("synthetic_gap"),
        "contrast": contrast,
        **human_difference.columns("shared_human_difference"),
        **difference.columns("synthetic_difference"),
        **_caricature(real, human.gap, synthetic.gap, both.reason),
    }


def verdict(
    real: bool,
    shown: bool,
    human: Estimate,
    synthetic: Estimate,
    alike: float,
    assumed: bool,
    apart: bool,
) -> tuple[str, str | None]:
    """With any reason. `real` and `shown`: whether people and the panel have an effect.

    `apart`: whether the panel's interval for people's contrast excludes people's own difference.
    """
    put_in = "it was put into the panel" if assumed else None
    if real and shown:
        if alike > ONE_SIDED_Z_95:
            return "assumed" if assumed else "reproduced", put_in
        return "reversed" if alike < -ONE_SIDED_Z_95 else "unrelated", put_in
    if real:
        # A gap has no sign, so a wide one that runs the other way must not pass for a match.
        if synthetic.high >= human.value and not (apart and alike < -ONE_SIDED_Z_95):
            return "untestable", "the panel is too small to rule out people's effect"
        return "missed", None
    if shown:
        doubt = math.hypot(synthetic.value - synthetic.low, human.high - human.value)
        if synthetic.value - human.value <= doubt:
            return "untestable", "the people are too few to rule out the panel's effect"
        return "invented", put_in
    return "absent", None


def _caricature(real: bool, human: Estimate, synthetic: Estimate, reason: str | None) -> Row:
    """The panel's gap over people's, and what a second sample of people would get."""
    if not (reason or (real and 0 < human.low <= human.value)):
        reason = "people's gap cannot be told from zero"
    return {
        **(Estimate() if reason else _ratio(synthetic, human)).columns("caricature"),
        **(Estimate() if reason else _ratio(human, human)).columns("caricature_ceiling"),
        # A panel that ignores its personas has no gap.
        "caricature_baseline": math.nan if reason else 0.0,
        "caricature_reason": reason,
    }


def _ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Its interval is recovered from those of its two parts (Donner and Zou's MOVER)."""
    product = top.value * bottom.value

    def spread(top_limit: float, bottom_limit: float) -> tuple[float, float, float]:
        a = top_limit * (2 * top.value - top_limit)
        b = bottom_limit * (2 * bottom.value - bottom_limit)
        return a, b, product + math.sqrt(max(product**2 - a * b, 0))

    a, _, root = spread(top.low, bottom.high)
    _, b, upper_root = spread(top.high, bottom.low)
    return Estimate(top.value / bottom.value, a / root if a > 0 else 0.0, upper_root / b)
