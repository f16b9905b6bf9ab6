"""What an agent's answers rest on, in sentences for a report and in figures for analysis."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from streetpanel.agents.calibration import UNSEEN, Calibration
from streetpanel.agents.factory import AgentFactory
from streetpanel.agents.role_play import CalibratedPairs, HostedRolePlayAgent, LocalRolePlayAgent
from streetpanel.agents.single.agent import SingleAgent
from streetpanel.agents.single.panel import SinglePanel, reference_covariance
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.agents.single.raters import is_same
from streetpanel.core.responses import Effect
from streetpanel.errors import all_of
from streetpanel.personas import Persona
from streetpanel.personas.categories import stands_for
from streetpanel.personas.persona import known_attributes
from streetpanel.personas.selection import attribute_named
from streetpanel.report.teaching import assumed_of_teacher, taught_questions
from streetpanel.report.understanding import DESCRIBED, taste_of
from streetpanel.survey_engine.questions import RatingQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded

_NO_TIES = -10  # a log threshold
_SLIDERS = (
    "How far sliders move, and how much that differs between people, is fitted to the 32,340 "
    "slider votes of Larkin et al. (2022). Their side is that of a vote on the pair."
)
_ASSUMED = {
    "ratings": "Ratings order the images as votes would. Their place on the scale, their spread "
    "and the raters' leniency are assumed: the average image of this study is rated mid-scale.",
    "choices": "Choices are a conditional logit on the models' readings of the pictures, as "
    "decided as people's votes on photos. They have not been checked against people's stated "
    "choices.",
    "checks": "The choice model has no careless answers, so every persona passes the checks.",
}


class Assumptions(NamedTuple):
    """What rests on people's votes, and what does not: sentences for the report first."""

    fitted: list[str]
    extrapolated: list[str]
    effects: tuple[tuple[str, Effect], ...] = ()  # (attribute, effect) that were put in
    errors: Mapping[str, float] = {}  # by question, where measured: of a utility, in logits
    out_of_fold: int = 0  # photos that the calibration saw
    basis: Mapping[str, str] = {}  # by question, as is `taste_of`
    taste_of: Mapping[str, str] = {}


def assumptions_of(factory: AgentFactory) -> Assumptions:
    if isinstance(agent := factory.agent, SingleAgent):
        return _of_single(agent)
    if isinstance(agent, CalibratedPairs):
        return _of_calibrated_pairs(agent)
    return Assumptions([], list(_about_role_play(factory.role_player, factory.study)))


def _about_role_play(
    agent: LocalRolePlayAgent | HostedRolePlayAgent, study: Study
) -> Iterator[str]:
    yield "Nothing is fitted to people: ties, certainty and persona effects are the model's own."
    if agent.both_orders:
        yield (
            "Each pair was asked in both orders. Where the model gave probabilities, that removes "
            "its preference for a side."
        )
    else:
        yield "Each pair was asked in one random order, so a preference for a side may remain."
    if isinstance(agent, LocalRolePlayAgent):
        parts, start, words = agent.prompt("", 0)
        message = " ".join(part if isinstance(part, str) else "[image]" for part in parts)
        yield (
            f"For \u201c{study.questions[0].text}\u201d the model got the persona and then "
            f"\u201c{message}\u201d "
            f"Its answer is how likely it was to reply \u201c{start} {' / '.join(words)}\u201d."
        )
    elif agent.languages != ["en"]:
        yield "The Spanish and Dutch texts are streetpanel's own translations, made by a model."


def _of_calibrated_pairs(agent: CalibratedPairs) -> Assumptions:
    fitted = [
        "The model's preference for a side is removed, and its certainty is scaled to how "
        "well it followed people. Its own ties are replaced by the choice model's.",
        _about_people(agent.study, agent.people, agent.calibration),
        *(
            f"The fit of {_quoted([name])} is the taste of {who}, not of people in general."
            for name, who in agent.calibration.taste_of.items()
        ),
    ]
    return Assumptions(
        fitted,
        ["Differences in taste between personas are the model's own."],
        tuple((name, "tie_rate") for name in agent.people.fitted("tie_rate")),
        agent.errors,
        taste_of=agent.calibration.taste_of,
    )


def _of_single(agent: SingleAgent) -> Assumptions:
    study, panel = agent.study, agent.panels[0]
    people, asked = panel.people, {(each.table, each.form) for each in study.asked}
    tastes = _tastes(panel)
    effects: list[tuple[str, Effect]] = [
        (name, effect)
        for effect in get_args(Effect)
        for name in people.fitted(effect, panel.fitted_as)
    ]
    if plant := study.plant:
        sizes: dict[Effect, float] = {"taste": plant.taste_r, "tie_rate": plant.tie_factor}
        effects += [(name, on) for name in people.planted_by for on in sizes if sizes[on] != 1]
    fitted = [*_about_images(panel), _about_people(study, people, panel.calibration)]
    if tastes:
        fitted.append(
            f"Tastes differ by {' and '.join(tastes)}, as far as photos show where people's did, "
            "and by less where the evidence is weak."
        )
    if ("votes", "slider") in asked:
        fitted.append(_SLIDERS)
    questions = list(enumerate(panel.study.questions))
    fitted += _about_scales(panel)
    bare: set[str] = {each.table for each in study.asked if each.table != "ratings"}
    bare |= {q.table for index, q in questions if not panel.scale(index)}
    assumed = [text for table, text in _ASSUMED.items() if table in bare]
    return Assumptions(
        fitted,
        [*assumed_of_teacher(panel), *_unfitted(panel), *_about_groups(panel, tastes), *assumed],
        tuple(effects),
        {question.name: error for index, question in questions if (error := panel.error(index))},
        int((panel.fold != UNSEEN).sum()),
        {question.name: panel.basis(index) for index, question in questions},
        taste_of(panel),
    )


def _tastes(panel: SinglePanel) -> list[str]:
    """The attributes by which they differ. Only a fitted question has any."""
    return [] if panel.study.teacher else panel.people.fitted("taste", panel.fitted_as)


def _on_scale(panel: SinglePanel) -> list[str]:
    """The attributes that move a rating, and no vote."""
    effects: tuple[Effect, ...] = ("level", "scale_use")
    names = (name for each in effects for name in panel.people.fitted(each, panel.fitted_as))
    return [] if panel.study.teacher else list(dict.fromkeys(names))


def _about_scales(panel: SinglePanel) -> Iterator[str]:
    for index, question in enumerate(panel.study.questions):
        if isinstance(question, RatingQuestion) and (scale := panel.scale(index)):
            by = panel.people.fitted("level", panel.fitted_as[index : index + 1])
            text = (
                f"Ratings on {_quoted([question.name])} are fitted to those of {scale.people:,} "
                f"people: how often each answer is given, and how far raters differ"
                + (f", also by {all_of(by)}." if by else ".")
            )
            if not is_same(scale, question.ratings):
                text += (
                    f" Theirs ran from {scale.points[0]:g} to {scale.points[-1]:g}, and are "
                    "stretched over this study's scale."
                )
            yield text


def _about_people(study: Study, people: PersonaEffects, calibration: Calibration) -> str:
    choices, groups = calibration.choices, people.fitted("tie_rate")
    votes = f", with {choices.votes:,} votes by {choices.people:,} people" if choices.people else ""
    by_group = f", by {', '.join(groups)}" if groups else ""
    fitted = f"Fitted to {calibration.source}{votes}, on {_quoted(choices.questions)}"
    if not choices.votes and calibration.ratings and not study.questions_for("votes"):
        return f"{fitted}."
    if not choices.votes:
        return (
            f"{fitted}, which has no votes. So habits of tying{by_group} are those of SPECS. "
            "Unless its scores are Q, so are how strongly images differ and how often people tie."
        )
    if study.ties and all(each.log_threshold < _NO_TIES for each in choices.questions.values()):
        return f"{fitted}: how strongly images differ. Nobody tied there, so nobody does here."
    ties = f"; how often people tie{by_group}; and how much that habit varies"
    return f"{fitted}: how strongly images differ{ties if study.ties else ''}."


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"\u201c{name}\u201d" for name in names)


def _about_images(panel: SinglePanel) -> Iterator[str]:
    asked = panel.study.questions
    known = {q.name: quality for i, q in enumerate(asked) if (quality := panel.quality(i))}
    known = {name: each for name, each in known.items() if name not in taught_questions(panel)}
    if not known:
        return
    measured = {
        "on photos": [quality.r_unseen_photos for quality in known.values()],
        "within a city": [quality.r_unseen_city for quality in known.values()],
    }
    agreement = " and ".join(
        f"{np.mean(np.array(rs, float)):.2f} {where} that it had not seen"
        for where, rs in measured.items()
        if None not in rs
    )
    yield (
        f"Which image wins on {_quoted(known)} is fitted to people's scores of "
        f"{max(quality.photos for quality in known.values()):,} photos."
        + (f" The fit followed people at a mean r of {agreement}." if agreement else "")
        + " Votes are less decided than people's, by as much as the model is unsure."
    )
    if seen := int((panel.fold != UNSEEN).sum()):
        yield f"{seen:,} of these images are among them. Each gets a model fitted without it."


def _unfitted(panel: SinglePanel) -> Iterator[str]:
    calibration = panel.calibration
    bare = {i: q for i, q in enumerate(panel.study.questions) if not panel.quality(i)}
    raw = {i: q for i, q in bare.items() if not panel.is_described(i)}
    if described := [q.name for i, q in bare.items() if i not in raw]:
        borrowed = " and from fitted questions that resemble it" if panel.reader.related else ""
        yield (
            f"Which image wins on {_quoted(described)} comes from a description of the ends"
            f"{borrowed}. Votes are less decided than people's, by as much as that is unsure. "
            f"{DESCRIBED}"
        )
    if raw:
        yield (
            f"Which image wins on {_quoted(q.name for q in raw.values())} is the models' own "
            "reading, not fitted to any image's human score. The votes are as decided as "
            "people's, but more personas do not make the reading right."
        )
    if pooled := [
        q.name for i, q in bare.items() if panel.key(i) not in calibration.choices.questions
    ]:
        yield f"With no human votes of their own, {_quoted(pooled)} use the pooled values."
    if unscaled := [
        q.name
        for i, q in bare.items()
        if reference_covariance(calibration.readings, panel.reader, i) is None
    ]:
        yield (
            f"The readings for {_quoted(unscaled)} have no reference range, so this study's "
            "images are assumed to differ about as much as the images that people judged."
        )
    if derived := [q.name for q in raw.values() if not q.specs_name]:
        yield (
            f"The readings for {_quoted(derived)} have not been checked against people. "
            "Look at the highest and lowest photos before relying on them."
        )
    if not panel.study.ties:
        yield "People could tie; a forced choice is their model with no threshold."


def about_unknown_groups(panel: SinglePanel, among: Collection[str] | None = None) -> Iterator[str]:
    for attribute, groups in panel.people.unknown_groups().items():
        if among is None or attribute in among:
            yield f"The {attribute} {_quoted(groups)} gets the pooled values."


def _about_groups(panel: SinglePanel, tastes: list[str]) -> Iterator[str]:
    study = panel.study
    yield from about_unknown_groups(panel)
    if study.plant:
        who = "; ".join(f"{name} {wanted}" for name, wanted in study.plant.where.items())
        yield (
            f"An effect was planted on purpose. The taste of personas with {who} correlates "
            f"{study.plant.taste_r:g} with the others', and their tie threshold is "
            f"{study.plant.tie_factor:g} times the usual."
        )
    if study.read_as:
        yield (
            f"Differences in taste by {_quoted(study.read_as)} are the model's own, and have "
            "not been checked against people."
        )
    else:
        apart = "Apart from that, all" if tastes or study.plant else "All"
        yield (
            f"{apart} personas share one taste. A difference between groups in this panel is an "
            "assumption, not a finding."
        )


class Selected(NamedTuple):
    """A sentence each, or nothing, on the attributes of `where` and `quotas`."""

    without_effect: str
    on_ties_alone: str


def about_selected(panel: SinglePanel, personas: Sequence[Persona]) -> Selected:
    study, people = panel.study, panel.people
    if not (given := (*study.population.where, *study.population.quotas)):
        return Selected("", "")
    known = known_attributes(personas)
    names = list(dict.fromkeys(attribute_named(name, known) for name in given))
    tastes = _tastes(panel)
    on_order = list(dict.fromkeys((*tastes, *study.read_as, *people.planted_by)))
    on_ties = [
        name for name in people.fitted("tie_rate") if name not in (*on_order, *_on_scale(panel))
    ]
    order = (
        f"The images' order depends on {all_of(on_order)}."
        if on_order
        else "With this model and these questions, no attribute changes the images' order."
    )
    # A census may call gender Geschlecht.
    meant = {name: {folded(name), folded(stands_for(name) or name)} for name in names}
    strong = {*map(folded, (*on_order, *_on_scale(panel)))}
    idle = [name for name in names if meant[name].isdisjoint((*strong, *map(folded, on_ties)))]
    tying = [name for name in names if name not in idle and meant[name].isdisjoint(strong)]
    without_effect = (
        f"Choosing people by {all_of(idle)} has no effect of its own on the scores, since the "
        f"calibration has none for that. {order}"
    )
    if on_ties:
        without_effect += f" How often people tie depends on {all_of(people.fitted('tie_rate'))}."
    on_ties_alone = (
        f"Choosing people by {all_of(tying)} changes only how often they tie. That shifts the "
        f"scores, and is no difference in taste. {order}"
    )
    return Selected(without_effect if idle else "", on_ties_alone if tying else "")
