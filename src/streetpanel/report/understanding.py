"""What is said of how questions were understood, and of whose taste a fit is."""

from collections.abc import Iterator

from streetpanel.agents.factory import AgentFactory
from streetpanel.agents.single.described import DESCRIBED_R
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.errors import all_of, some_of
from streetpanel.messages import say, warn

DESCRIBED = (
    f"Intervals assume that a description follows people at r = {DESCRIBED_R:.2f}, as the default "
    "encoder did on other questions. Look at the highest and lowest photos. With people's answers "
    "on ten photos or more, `calibrate` improves it."
)


def about_understanding(factory: AgentFactory, with_fits: bool = True) -> dict[str, str]:
    """By question, but for those in the very words of SPECS."""
    found = {}
    for index, question in enumerate(factory.study.questions):
        understood = factory.understood.get(question.name)
        if understood is None or (question.specs_name and understood.basis == "built in"):
            continue
        found[question.name] = understood.sentence(question.name)
        if understood.basis == "text" and factory.learns:
            source = "its teacher, which gets its words" if factory.study.teacher else "the answers"
            found[question.name] = (
                f"\u201c{question.name}\u201d is not understood, so the model learns it from "
                f"{source}."
            )
        if not with_fits or factory.study.teacher or question.table == "choices":
            continue
        panel = factory.panel
        if panel.quality(index):
            who = taste_of(panel).get(question.name, "people")
            turned = ", reversed" if panel.sign(index) < 0 else ""
            found[question.name] += f" It uses a fit to the answers of {who}{turned}."
    return found


def say_understanding(factory: AgentFactory, with_fits: bool = True) -> None:
    """Before the long work, so that a misunderstanding can be stopped."""
    for name, sentence in about_understanding(factory, with_fits).items():
        (say if factory.understood[name].basis in ("ends", "prompt file") else warn)(sentence)
    study = factory.study
    if factory.understood and factory.photos and study.calibration:
        panel = factory.panel
        if panel.model and not any(panel.fitted_as):
            known = [fit.text or name for name, fit in panel.model.questions.items()]
            warn(f"{study.calibration} fits none of these questions. It has: {some_of(known, 10)}")


def taste_of(panel: SinglePanel) -> dict[str, str]:
    """By question whose fit is not to people in general."""
    known, fitted = (
        panel.calibration.taste_of,
        zip(panel.study.questions, panel.fitted_as, strict=True),
    )
    return {question.name: known[name] for question, name in fitted if name and name in known}


def about_taste(panel: SinglePanel) -> Iterator[str]:
    whose = taste_of(panel)
    for who in dict.fromkeys(whose.values()):
        names = [f"\u201c{name}\u201d" for name, own in whose.items() if own == who]
        yield f"Scores on {all_of(names)} are the taste of {who}, not of people in general."
