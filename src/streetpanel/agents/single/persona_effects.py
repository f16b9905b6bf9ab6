"""What sets one persona's answers apart: a tie threshold, a taste, and a level on a scale."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.people_parameters import ChoiceParameters, GroupEffect, respondent_key
from streetpanel.core.responses import Effect
from streetpanel.personas import Persona
from streetpanel.personas.categories import specs_label
from streetpanel.personas.persona import extra_names, known_attributes
from streetpanel.personas.selection import keep_matching, resolve
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.specs_survey import ATTRIBUTES
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import uniform
from streetpanel.text import folded

_NO_EFFECT = GroupEffect()


class PersonaEffects:
    """A real respondent whom the calibration saw gets the parameters fitted without them."""

    def __init__(self, study: Study, personas: Sequence[Persona], calibration: Calibration) -> None:
        self._study, self._whole = study, calibration.choices
        self._named = calibration.attributes
        self._fits = [*(fold.choices for fold in calibration.people_folds), calibration.choices]
        self.fold = _folds(personas, calibration)
        self.planted = np.zeros(len(personas), bool)
        self.planted_by: list[str] = []
        if study.plant:
            self.planted_by = list(resolve(study.plant.where, known_attributes(personas)))
            chosen = {each.participant for each in keep_matching(personas, study.plant.where)}
            self.planted = np.array([each.participant in chosen for each in personas])

        shown = study.shown_attributes
        named = (
            name
            for fit in self._fits
            for name in (*fit.threshold_effects, *fit.threshold_trends, *fit.tastes)
        )
        self._attributes = [
            name
            for name in dict.fromkeys((*named, *self._named))
            if (name if name in ATTRIBUTES else "extra") in shown
        ]
        columns = [self._groups(name, personas) for name in self._attributes]
        types: dict[tuple[Any, ...], int] = {}
        rows = zip(self.fold.tolist(), *columns, strict=True)
        self.type = np.array([types.setdefault(row, len(types)) for row in rows])
        self._types = [
            (self._fits[fold], dict(zip(self._attributes, values, strict=True)))
            for fold, *values in types
        ]
        self._group_effect = np.array([_on_threshold(*each) for each in self._types])[self.type]
        if study.plant:
            self._group_effect += np.log(study.plant.tie_factor) * self.planted
        self.habit_sd = np.array([fit.habit_sd for fit in self._fits])[self.fold]
        self.habit = self.habit_sd * ndtri(uniform(study.seed, "habit", np.arange(len(personas))))

    def _groups(self, name: str, personas: Sequence[Persona]) -> list[Any]:
        """Each one's value, or its group where the calibration has grouped the values."""
        spelt = next((own for own in extra_names(personas) if folded(own) == folded(name)), name)
        values = [each.value_of(spelt) for each in personas]
        if name == "gender" and "female" in self._whole.threshold_effects.get(name, ()):
            values = [value and specs_label(name, str(value)) for value in values]
        if name not in self._named or any(name in fit.threshold_trends for fit in self._fits):
            return values
        groups = {value: self._named[name].group_of(value) or value for value in set(values)}
        return [groups[value] for value in values]

    def usual_threshold(self, person: Ints, question: str | None) -> Floats:
        """Before the person's own habit, which multiplies it by exp(habit)."""
        if not self._study.ties:
            return np.zeros(np.shape(person))
        level = np.exp([fit.of(question).log_threshold for fit in self._fits])
        return np.asarray(level[self.fold[person]] * np.exp(self._group_effect[person]))

    def tastes(self, question: str | None, factors: int) -> Floats:
        """(types of persona, factors). A group that the calibration has not seen gets none."""
        weights = np.zeros((len(self._types), factors))
        for row, (fit, values) in zip(weights, self._types, strict=True) if factors else ():
            for attribute, value in values.items():
                if (own := self._effect(attribute, value, question).taste) is not None:
                    row[own] += 1
                elif (
                    shared := fit.tastes.get(attribute, {}).get(str(value), {}).get(question or "")
                ):
                    row[-len(shared) :] += shared
        return weights

    def summed(self, part: str, question: str | None) -> Floats:
        """By person: that part of a `GroupEffect`, over their attributes."""
        by_type = [
            sum(getattr(self._effect(*each, question), part) for each in values.items())
            for _, values in self._types
        ]
        return np.asarray(np.array(by_type, float)[self.type])

    def unknown_levels(self, question: str | None) -> Floats:
        """By person: the variance of the levels of attributes in which they have no known group."""
        by_type = np.zeros(len(self._types))
        for name, named in self._named.items():
            levels = {g: self._effect(name, g, question).level for g in named.groups}
            variance = sum(share * levels[group] ** 2 for group, share in named.groups.items())
            by_type += [variance * (values.get(name) not in levels) for _, values in self._types]
        return np.asarray(by_type[self.type])

    def error(self, question: str | None, people: slice) -> float:
        """Of the mean of these people's effects. Those of different groups partly cancel."""
        shares, types = Counter[tuple[str, object]](), self.type[people]
        for (_, values), count in zip(self._types, np.bincount(types), strict=False):
            shares.update(dict.fromkeys(values.items(), count))
        errors = (count * self._effect(*each, question).error for each, count in shares.items())
        return float(np.linalg.norm(list(errors)) / len(types))

    def _effect(self, attribute: str, value: object, question: str | None) -> GroupEffect:
        if (named := self._named.get(attribute)) is None:
            return _NO_EFFECT
        group = value if value in named.groups else named.group_of(value)
        return named.effects.get(question or "", {}).get(str(group), _NO_EFFECT)

    def fitted(self, effect: Effect, questions: Sequence[str | None] = ()) -> list[str]:
        """The attributes that have this effect here, on any of these fitted questions."""
        whole = self._whole
        on_ties = [*whole.threshold_effects, *whole.threshold_trends] if self._study.ties else []
        names = [*on_ties] if effect == "tie_rate" else []
        names += whole.tastes if effect == "taste" and any(questions) else ()
        for name, named in self._named.items():
            groups = (named.effects.get(question or "", {}) for question in questions)
            if any(effect in each.kinds for own in groups for each in own.values()):
                names.append(name)
        return [name for name in dict.fromkeys(names) if name in self._attributes]

    def unknown_groups(self) -> dict[str, list[str]]:
        unknown = {}
        named = {name: each.groups for name, each in self._named.items() if each.effects}
        for attribute in dict.fromkeys(
            (*self._whole.threshold_effects, *self._whole.tastes, *named)
        ):
            if attribute in self._attributes:
                present = {str(values[attribute] or "unknown") for _, values in self._types}
                present -= {*self._whole.threshold_effects.get(attribute, ())}
                present -= {*named.get(attribute, ())}
                unknown[attribute] = sorted(present - {*self._whole.tastes.get(attribute, ())})
        return {attribute: groups for attribute, groups in unknown.items() if groups}


def _folds(personas: Sequence[Persona], calibration: Calibration) -> Ints:
    folds = calibration.people_folds
    known = {key: index for index, fold in enumerate(folds) for key in fold.people}
    return np.array([known.get(respondent_key(vars(each)), -1) for each in personas])


def _on_threshold(fit: ChoiceParameters, values: dict[str, object]) -> float:
    effect = 0.0
    for attribute, value in values.items():
        effect += fit.threshold_effects.get(attribute, {}).get(str(value), 0.0)
        if (trend := fit.threshold_trends.get(attribute)) and isinstance(value, float):
            effect += trend.slope * (value - trend.centre)
    return effect
