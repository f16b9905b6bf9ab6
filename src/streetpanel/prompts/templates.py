"""The template files, a user's own in place of ours where given, rendered into prompts."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streetpanel.cache import fingerprint
from streetpanel.errors import StreetpanelError, first_problem, suggest
from streetpanel.personas import Persona
from streetpanel.personas.categories import specs_label
from streetpanel.specs_survey import DEMOGRAPHICS, TRAITS

_WHICH_PLACE = re.compile(
    r"(?:which|what) (?:of (?:these|the) (?:two )?)?"
    r"(?:(?:place|street|road|area|neighbou?rhood|scene|location|"
    r"space|park|image|photo|picture|one)s? )?"
    r"(?:do you think )?((?:looks|seems|feels|appears|sounds|is|has|shows|would be) .+?)[\s?.]*",
    re.IGNORECASE,
)
_HOW = re.compile(
    r"how (?P<quality>.+?) (?:does (?:this|the) \w+ (?P<verb>look|seem|feel|appear|sound)|"
    r"is (?:this|the) \w+)[\s?.]*",
    re.IGNORECASE,
)
_LESS = re.compile(r"\b(?:least|less|fewer|fewest)\b", re.IGNORECASE)
_LESS_AFTER_VERB = re.compile(
    r"^(would be|\w+) (?:the )?(?:least|less|fewer|fewest) ", re.IGNORECASE
)
# An encoder reads "not safe" much as it reads "safe", which would turn the scores upside down.
_NEGATION = re.compile(
    r"\b(?:not|no|never|without|avoid\w*|worse|worst)\b|n['\u2019]t\b", re.IGNORECASE
)
# A change to any shipped file makes a new version: it changes answers, so it must be citable.
VERSION = "v1"
SHIPPED = Path(__file__).with_name(VERSION)
LANGUAGES = ("en", "es", "nl")

_IMAGE_SLOT = re.compile("\0([01])\0")


class Wording(BaseModel):
    """An answer is the mean score of the high texts minus that of the low ones."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ask_high: tuple[str, ...]
    ask_low: tuple[str, ...]
    compare: str
    compare_words: tuple[str, str, str]
    caption_high: tuple[str, ...] = Field(min_length=1)
    caption_low: tuple[str, ...] = Field(min_length=1)

    def reversed(self) -> Self:
        return type(self)(
            ask_high=self.ask_low,
            ask_low=self.ask_high,
            compare=self.compare,
            compare_words=self.compare_words[::-1],
            caption_high=self.caption_low,
            caption_low=self.caption_high,
        )


def quality_asked_for(text: str) -> tuple[str, bool] | None:
    """("looks more calm", True) from "Which place looks less calm?": True means reversed."""
    if how := _HOW.fullmatch(text):  # a rating of one image
        text = f"Which {how['verb'] + 's' if how['verb'] else 'is'} {how['quality']}"
    found = _WHICH_PLACE.fullmatch(text)
    if found is None or _NEGATION.search(text):
        return None
    quality, is_reversed = _LESS_AFTER_VERB.subn(r"\1 more ", found[1])
    # In "safer for less confident cyclists" or "less noisy and greener", only a part is reversed.
    if _LESS.search(quality) or (is_reversed and re.search(r",|\b(?:and|or|but)\b", quality)):
        return None
    return quality, bool(is_reversed)


class Prompt(NamedTuple):
    parts: tuple[str | int, ...]  # a number stands for an image
    reply_start: str
    options: tuple[str, ...]


class Form(NamedTuple):
    """How a hosted model is shown a pair, and how it is to answer."""

    method: str
    ties: bool = True
    reasons: bool = False
    composite: bool = False


class Prompts:
    def __init__(self, own_folder: Path | None = None) -> None:
        shipped = {
            path.name: path.read_text(encoding="utf-8") for path in sorted(SHIPPED.iterdir())
        }
        self.files = shipped | (_own_files(own_folder, shipped) if own_folder else {})
        self.edited = {name for name, text in shipped.items() if self.files[name] != text}
        mark = f"+edited.{fingerprint(self.files)[:8]}" if self.edited else ""
        self.version = VERSION + mark
        environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
        self._template = lru_cache(lambda name: environment.from_string(self.files[name]))
        self._table = lru_cache(self._read_table)

    def texts(self, *names: str) -> dict[str, str]:
        return {name: self.files[name] for name in names}

    def language_of(self, country: str | None) -> str:
        spoken = (code for code in LANGUAGES if country in self._table(code).get("countries", ()))
        return next(spoken, "en")

    def translation(self, specs_name: str | None, language: str) -> str | None:
        text: str | None = self._table(language).get("questions", {}).get(specs_name)
        return text

    def persona(self, persona: Persona, shown: Collection[str], language: str = "en") -> str:
        """The persona in words, with only the `shown` attributes; empty if there are none."""
        values = {
            name: getattr(persona, name) if name in shown else None
            for name in (*DEMOGRAPHICS, *TRAITS)
        }
        if values["gender"]:
            values["gender"] = specs_label("gender", values["gender"])
        extra = [pair for pair in persona.extra if "extra" in shown or pair[0] in shown]
        words = str(self._render("persona.jinja", **values, extra=extra, t=self._table(language)))
        return " ".join(words.split())

    def pair(self, persona: str, question: str, wording: Wording, ties: bool) -> Prompt:
        """Its options are left, equal and right, or left and right where ties are not allowed."""
        texts = {"persona": persona, "question": question, "compare": wording.compare}
        more = {"ties": ties, "compare_words": list(wording.compare_words)}
        prompt = self._prompt("pair.jinja", ["left_image", "right_image"], 3, texts, **more)
        return prompt if ties else prompt._replace(options=prompt.options[::2])

    def chat(self, persona: str, question: str, language: str, form: Form) -> Prompt:
        """Like `pair`, for a hosted model."""
        images = ["image"] if form.composite else ["left_image", "right_image"]
        texts, phrases = {"persona": persona, "question": question}, self._table(language)
        prompt = self._prompt("chat.jinja", images, 3, texts, t=phrases, **form._asdict())
        return prompt if form.ties else prompt._replace(options=prompt.options[::2])

    def ratings(self, persona: str, questions: Mapping[str, str], method: str) -> Prompt:
        plain = {name: text.replace("\0", "") for name, text in questions.items()}
        return self._prompt(
            "ratings.jinja", ["image"], 0, {"persona": persona}, questions=plain, method=method
        )

    def single(self, persona: str, ask: str) -> Prompt:
        """Its options are yes and no."""
        return self._prompt("single.jinja", ["image"], 2, {"persona": persona, "ask": ask})

    def listed(self, key: str | None) -> Wording | None:
        """The entry of wordings.toml."""
        with _blaming("wordings.toml"):
            entries = self._table("wordings")
            return Wording.model_validate(entries[key]) if key in entries else None

    def of_ends(self, text: str, high: Sequence[str], low: Sequence[str]) -> Wording:
        """An encoder gets all captions. A language model, which is slower, gets the first."""
        highs = [self._own(text, high=caption, low=low[0]) for caption in high]
        lows = [self._own(text, high=high[0], low=caption) for caption in low]
        captions = {
            "caption_high": tuple(caption for each in highs for caption in each.caption_high),
            "caption_low": tuple(caption for each in lows for caption in each.caption_low),
        }
        return highs[0].model_copy(update=captions)

    def of_text(self, text: str) -> Wording | None:
        """The question's own words against those for any street, if it has a plain form."""
        if (asked := quality_asked_for(text)) is None:
            return None
        wording = self._own(text, quality=asked[0])
        return wording.reversed() if asked[1] else wording

    def _own(self, text: str, **given: str) -> Wording:
        values = dict.fromkeys(("high", "low", "quality")) | given
        module = self._render("own_question.jinja", text=text, **values)
        with _blaming("own_question.jinja"):
            return Wording(**{name: getattr(module, name, ()) for name in Wording.model_fields})

    def _prompt(
        self, name: str, images: list[str], options: int, texts: Mapping[str, str], **more: Any
    ) -> Prompt:
        slots = {image: f"\0{number}\0" for number, image in enumerate(images)}
        plain = {key: text.replace("\0", "") for key, text in texts.items()}
        module = self._render(name, **slots, **plain, **more)
        pieces = _IMAGE_SLOT.split(str(module).strip())
        parts = [int(piece) if index % 2 else piece for index, piece in enumerate(pieces) if piece]
        if sorted(part for part in parts if isinstance(part, int)) != list(range(len(images))):
            raise StreetpanelError(f"{name} must show {' and '.join(images)}, once each.")
        words = getattr(module, "options", [])
        if (
            not isinstance(words, list)
            or len({w for w in words if isinstance(w, str) and w}) != options
        ):
            raise StreetpanelError(
                f"{name} must set options to a list of {options} different words."
            )
        return Prompt(tuple(parts), str(getattr(module, "reply_start", "")), tuple(words))

    def _read_table(self, stem: str) -> dict[str, Any]:
        with _blaming(f"{stem}.toml"):
            return tomllib.loads(self.files[f"{stem}.toml"])

    def _render(self, name: str, /, **values: Any) -> Any:
        """Values are never parsed as templates, so a user's braces stay braces."""
        with _blaming(name):
            return self._template(name).make_module(values)


def _own_files(folder: Path, known: Collection[str]) -> dict[str, str]:
    if not folder.is_dir():
        raise StreetpanelError(
            f"The prompts folder {folder} does not exist. "
            "`streetpanel init --with-prompts` makes one."
        )
    own = {}
    for path in folder.iterdir():
        if path.name in known:
            with _blaming(str(path)):
                own[path.name] = path.read_text(encoding="utf-8-sig")
        elif path.suffix == ".jinja" and not path.name.startswith("."):
            raise StreetpanelError(f"{path} is no template's name. {suggest(path.name, known)}")
    if not own:
        raise StreetpanelError(f"{folder} has none of the prompt files: {', '.join(known)}.")
    return own


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise StreetpanelError(f"Mend the prompt file {name}: {first_problem(error)}") from None
    except (TemplateError, LookupError, TypeError, ValueError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise StreetpanelError(f"Mend the prompt file {name}{line}: {error}") from None
