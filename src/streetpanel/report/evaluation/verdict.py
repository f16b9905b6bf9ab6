"""The verdict in plain words, and what else a reader must be told about the two sides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from streetpanel.core.responses import ALL, Provenance
from streetpanel.evaluation.checks import Allows, Kind
from streetpanel.evaluation.evidence import Evidence, where
from streetpanel.evaluation.fidelity.groups import on_one_scale
from streetpanel.evaluation.verdict import WITHHELD, Conclusion, Decision, graded
from streetpanel.report.evaluation import points, rated_groups
from streetpanel.report.evaluation.words import answers_word, listed, reference_word, scores_word
from streetpanel.report.rendering import counted

_LIMITS: dict[Kind, str] = {
    "matched ids": "only some of the images were judged on both sides",
    "two ids": "many images seem to have two ids",
    "duplicates": "many votes are duplicates",
    "shared answers": "the two sides shared answers",
    "information": "some of the answers say little about the images",
    "one person": "a few participants weigh heavily",
    "connection": "only linked images can be compared",
    "above the ceiling": "some figures are too good to be trusted",
}
_HEADLINES: dict[Conclusion, str] = {
    "suspect": "Suspect: these {answers} are too like those of the reference to be checked "
    "against it.",
    "one person": "No verdict: one or two participants gave most of the answers.",
    "no information": "No verdict: the answers carry no information about the photos.",
    "too little in common": "There is too little in common to check {these}.",
    "close": "Yes: {these} rank the images much as {people} do{followed}{but}{passed}",
    "close within limits": "In part: {these} rank the images much as {people} do{followed}{but}",
    "close on some": "In part: {these} follow {people}{followed}, and closely on {close}{but}",
    "rough": "As a rough guide only: {these} partly follow {people}{followed}{but}",
    "opposite": "No: {these} run against those of {people}.",
    "unrelated": "No: {these} have little or nothing in common with {people}.",
    "not shown": "Not shown: the data cannot tell whether {these} follow {people}.",
    "unchecked": "These synthetic {answers} have not been checked against people.",
    "stable": "These people's {scores} are stable{stable}.",
    "stable within limits": "In part: these {scores} are stable{stable}{but}",
    "stable on some": "{apart} Their {scores} are shown to be stable{stable}.",
    "noisy": "{apart} Their {scores} are noisy.",
    "not shown to be stable": "{apart} Their {scores} are not shown to be stable.",
    "noise unknown": "It cannot be told how far the {scores} on {questions} are noise.",
}
_REASONS: dict[Conclusion, str] = {
    "suspect": "No figure here is evidence of their quality.",
    "one person": "The figures describe their taste alone. Ask more people, or limit each one's "
    "share.",
    "no information": "The check of the data, above, says why.",
}
_NO_CLAIM = ("Assumed, not found", "What this rests on")


@dataclass(frozen=True)
class Verdict:
    tone: str
    """good, caution or bad."""
    headline: str
    reason: str
    points: dict[str, str]
    """By topic."""

    def __str__(self) -> str:
        lines = (f"{topic}: {text}" for topic, text in self.points.items())
        return "\n".join((f"{self.headline} {self.reason}".strip(), *lines))


def in_words(evidence: Evidence, decision: Decision) -> Verdict:
    topics = {
        "On which questions": points.questions(evidence),
        "For whom": points.for_whom(evidence),
        "How groups differ": " ".join(rated_groups.differences(evidence)),
        "Single votes": points.single_votes(evidence),
        "Size of the scores": points.magnitude(evidence),
        "Ties and sides": points.habits(evidence),
        "Other models": points.other_models(evidence),
        "Assumed, not found": points.assumptions(evidence),
        "What this rests on": points.data(evidence),
    }
    if decision.conclusion in WITHHELD:
        topics = {topic: topics[topic] for topic in _NO_CLAIM}
    elif decision.side and decision.tone == "bad":
        # Grading noise would suggest that more of it might help.
        del topics["On which questions"], topics["Size of the scores"]
    said = {topic: text for topic, text in topics.items() if text}
    return Verdict(decision.tone, *_opening(evidence, decision), said)


def _opening(evidence: Evidence, decision: Decision) -> tuple[str, str]:
    """The headline, and its reason."""
    conclusion, findings = decision.conclusion, evidence.check.information
    if side := decision.side:
        finding = findings[side.name]
        if conclusion == "tastes cancel":
            headline = f"Taken together, the votes of {side.name} carry no information."
            return headline, f"{finding.reason} Groups differ in taste, and may cancel out."
        if conclusion == "no yardstick":
            return f"The votes of {side.name} are no use as a yardstick.", str(finding)
        return finding.headline, finding.reason
    headline = _HEADLINES[conclusion].format(**_phrases(evidence))
    if conclusion in _REASONS:
        return headline, _REASONS[conclusion]
    if evidence.run:
        return headline, points.agreement(evidence)
    own = findings.get(evidence.subject.name)
    reason = points.reliability(evidence) or (own.reason if own else "")
    if conclusion == "unchecked":
        reason = f"{reason} That shows consistency, not truth. " if reason else ""
        reason += "Name human data with --against."
    return headline, reason


def _phrases(evidence: Evidence) -> dict[str, object]:
    asked = len(evidence.comparison.questions)
    followed = len(graded(evidence, "close", "limited", "partial"))
    overall = where(evidence.tables.trust, question=ALL).iloc[0]
    passed = " They pass the ceiling, though by no more than chance may."
    return {
        "these": _judged(evidence),
        "answers": answers_word(evidence),
        "scores": scores_word(evidence),
        "people": reference_word(evidence),
        "questions": listed(evidence.comparison.questions, 4),
        "close": len(graded(evidence, "close", "limited")),
        "followed": _on(followed, asked) if followed else " on average",
        "stable": _on(len(graded(evidence, "stable", "limited")), asked),
        "but": _but(evidence),
        "passed": passed if overall["value"] > overall["ceiling"] else "",
        "apart": "These people tell the images apart.",
    }


def _but(evidence: Evidence) -> str:
    """The end of a headline that the check of the data limits."""
    limiting = (caveat for caveat in evidence.check.caveats if caveat.allows < Allows.ALL)
    limits = listed(_LIMITS[caveat.kind] for caveat in limiting)
    return f", but {limits}." if limits else "."


def _judged(evidence: Evidence) -> str:
    """The answers that are compared, as a plural."""
    subject, caveats = evidence.subject, evidence.check.caveats
    if not any(each.kind == "one person" and each.allows is Allows.ALL for each in caveats):
        return f"these {answers_word(evidence)}"
    if len({*subject.votes["participant"].unique(), *subject.ratings["participant"].unique()}) == 1:
        return f"this one rater's {answers_word(evidence)}"
    return f"these {answers_word(evidence)}, mostly of one or two raters,"


def _on(count: int, asked: int) -> str:
    if asked == 1:
        return ""
    return f" on {'all' if count == asked else f'{count} of'} {counted(asked, 'question')}"


def notices(evidence: Evidence) -> Iterator[str]:
    run, reference, comparison = evidence.run, evidence.reference, evidence.comparison
    made = (subject := run or reference).synthetic
    if made == Provenance() and len(subject.votes):
        yield (
            f"{subject.name} does not say how its votes were made, so what a calibration or a "
            "study put in cannot be marked as assumed. If they are a run's, give its folder."
        )
    if run and reference.synthetic:
        yield (
            f"The reference, {reference.name}, is synthetic. Agreement with it does not show that "
            "anything is right about people."
        )
    if (
        run
        and not evidence.no_subgroups
        and on_one_scale(run, reference).ratings is not run.ratings
    ):
        yield (
            f"The ratings of {run.name} are on another scale than those of {reference.name}. To "
            "compare groups, they were stretched to run between the same ends."
        )
    if comparison.matched_by != "id":
        yield f"The two sides' images were matched by {comparison.matched_by}, as their ids differ."
    for side in filter(None, (run, reference)):
        if side.pairing == "adaptive":
            yield (
                f"{side.name} paired its images by scores, which biases Q, so its scores "
                "are Bradley-Terry's, in logits."
            )
