"""What the names and labels of a census mean: an attribute, a range of numbers, a rank."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from streetpanel.specs_survey import ATTRIBUTES, SYNONYMS
from streetpanel.text import folded, words

_JUST_OVER = 1e-6
_WORDS_FOR = {
    "age_group": "age|ages|age(group|band|range|class)s?|alter(s(gruppe|klasse|jahr)e?n?)?|edad"
    "|leeftijd\\w*|âge|idade|età|etaria|etária",
    "gender": "gender|sex|sexo|sexe|sesso|geschlecht|geslacht|g[eéê]nero|genre",
    "income_bracket": "income|\\w*einkommen|\\w*inkomen|ingresos?|revenus?|renda|reddito",
    "education": "edu|educ|educa\\w+|éducation|qualifications?|schooling|degree|isced|\\w*bildung"
    "|\\w*abschluss|bildungs\\w+|opleiding\\w*|onderwijs\\w*|estudios|escolaridade?|diplôme",
    "race_ethnicity": "race|ethnic\\w*|etnia|raza",
    "nationality": "nationalit\\w+|citizenship|nacionalidade?|staatsangehörigkeit",
}
_NAMES_FOR = {
    "country": "country(name)?|nation|pa[ií]s|pays",
    "household_size": "(household|hh)size.*|sizeofhousehold|haushaltsgr(ö|oe)sse|tamañodelhogar",
    "city": "city|town|stadt|ciudad|ville",
}
_GENDERS = {
    "female": "f|w|v|females?|wom[ae]n|frau(en)?|weiblich|mujer(es)?|femenino|femmes?|f[eé]minin"
    "|vrouw(en)?|mulher(es)?|feminino|donn[ae]|femmin[ae]|kvinnor|kvinner|kvinder|女性?",
    "male": "m|males?|m[ae]n|mann|m(ä|ae)nner|m(ä|ae)nnlich|hombres?|masculino?|hommes?|mannen"
    "|home(m|ns)|uom(o|ini)|maschi|män|menn|mænd|男性?",
}
_NO_ANSWER = re.compile(
    r"(i)?(prefer|rather)not.*|not(stated|known|specified|reported|given)|unknown|refused"
    r"|declined?.*|noanswer|noresponse|dontknow|keineangabe|ohneangabe|unbekannt|onbekend"
)
# The first that fits counts, so that "post-secondary" is not taken for "secondary".
_SCHOOLING = (
    (0, r"^(none|no (formal )?(edu|school|qual)|never|illiterate|pre-?(primary|school))"),
    (0.25, r"^literate"),
    (4, r"post-? ?secondary|vocational|college|associate|tvet"),
    (8, r"doctor|ph\.?d"),
    (7, r"master|post-?grad|^graduate|professional degree"),
    (6, r"bachelor|undergrad|universi|tertiary|higher ed|degree|superior"),
    (2, r"(lower|junior) (secondary|high)|middle school|^middle$"),
    (3.25, r"(higher|senior) secondary"),
    (3, r"secondary|secundaria|high school|^matric"),
    (2, r"\b(9|1[0-2])th grade"),
    (1, r"primary|primaria|elementary|basic|\b[1-8](st|nd|rd|th) grade"),
)
_LEVELS = (
    (1.5, r"low(er)?[ -]middle"),
    (2.5, r"(upper|higher)[ -]middle"),
    (0, r"^(lowest|very low|poorest)"),
    (4, r"^(highest|very high|richest)"),
    (1, r"^(low|lower|bottom|poor|niedrig|laag|baj[oa])\b"),
    (2, r"^(mid|middle|medium|average|intermediate|mittel|midden|middelbaar|medi[oa])\b"),
    (3, r"^(high|higher|upper|top|rich|hoch|hoog|alt[oa])\b"),
)
_SHORT_OF = re.compile(r"(less than|below|no|non|without|some)\b|.*\b(incomplete|not complete)")
_NO_INCOME = re.compile(
    r"(no|nil|without|sem|sin|sans|kein|ohne|geen)(income|rend|ingreso|revenu|einkommen|inkomen)"
)
_UNITS = {"k": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7}
_NUMBER = re.compile(r"(\d+(?:\.\d+)?) ?(k\b|lakh|million|crore)?")
_FRACTION = re.compile(r"\b([13])/([248])\b")
_GROUPED = re.compile(r"(?<!\d)[1-9]\d{0,2}(,\d\d)*([,.' \u00a0\u202f]\d{3})+(?!\d)")
_UNDER = re.compile(
    r"under|less|below|fewer|younger|<|unter|menos|menor|abaixo|moins|jonger|\blt|\btot\b"
)
_UP_TO = re.compile(r"up to|≤|<=|\bbis\b(?! unter)|hasta|\bat[eé]\b|tot en met")
_OVER = re.compile(r"over|above|more|older|>|über|más|acima|mais de|plus|meer|ouder|\bgt")
_FROM = re.compile(r"\+|≥|>=|mehr|älter|mais|più|oltre|\bup\b|\bge|\bab\b|at least|以上")


class Span(NamedTuple):
    """From `low` up to, but not including, `stop`."""

    low: float
    stop: float

    def overlap(self, other: "Span") -> float:
        return max(0.0, min(self.stop, other.stop) - max(self.low, other.low))


def stands_for(name: str, labels: Iterable[str] = ()) -> str | None:
    """The attribute of SPECS that one of this name, or with these labels, is another form of."""
    if name in ATTRIBUTES:
        return {"income_group": "income_bracket", "education_group": "education"}.get(name, name)
    for attribute, pattern in _NAMES_FOR.items():
        if re.fullmatch(pattern, folded(name)):
            return attribute
    for attribute, pattern in _WORDS_FOR.items():
        if any(re.fullmatch(pattern, word) for word in words(name)):
            return attribute
    genders = {specs_label("gender", label) for label in labels if len(label) > 1}
    return "gender" if genders.issuperset(_GENDERS) else None


def specs_label(attribute: str | None, label: str) -> str:
    """As SPECS writes it, such as female for Frau. Any other label stays as it is."""
    key = folded(label)
    if attribute == "gender":
        return next((g for g, pattern in _GENDERS.items() if re.fullmatch(pattern, key)), label)
    synonyms = SYNONYMS.get(attribute or "", {})
    return next((ours for other, ours in synonyms.items() if folded(other) == key), label)


def is_no_answer(label: str) -> bool:
    return _NO_ANSWER.fullmatch(folded(label)) is not None


def as_label(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def spans(labels: Iterable[str]) -> dict[str, Span]:
    """Of those labels that are a number or a band, such as 18-24 or "85 years and over".

    Where two bands share an end, as in 1-3 and 3-5, it belongs to the upper one, unless that says
    "over". Without such a neighbour, "Above 50" includes 50, as it does in SPECS.
    """
    read = {label: found for label in labels if (found := _ends(label))}
    stops = {high: span.stop for span, high, _ in read.values()}
    lows = sorted({span.low for span, _, is_over in read.values() if not is_over})
    found_spans = {}
    for label, ((low, stop), high, is_over) in read.items():
        if stop - high > 0.5:
            stop = next((other for other in lows if low < other and high <= other < stop), stop)
        found_spans[label] = Span(stops.get(low, low) if is_over else low, stop)
    return found_spans


def middle_of(label: str) -> float:
    """Of a band, or just inside an open one. NaN if the label is none."""
    if (band := spans([label]).get(label)) is None:
        return math.nan
    if math.isinf(band.stop - band.low):
        return band.stop - 1 if math.isinf(band.low) else band.low + 1
    return (band.low + band.stop - 1) / 2


def _ends(label: str) -> tuple[Span, float, bool] | None:
    """Also the upper end as written, and whether the band lies over its lower end."""
    text = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), label.casefold())
    text = re.sub(r"(?<=\d),(?=\d)", ".", text).replace("_", " ").strip()
    text = _FRACTION.sub(lambda part: str(int(part[1]) / int(part[2])), text)
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return Span(float(label), float(label) + _JUST_OVER), float(label), False
    found = list(_NUMBER.finditer(text))
    if not 1 <= len(found) <= 2 or "month" in text:
        return None
    ends = [float(each[1]) * _UNITS.get(each[2], 1) for each in found]
    if not found[0][2] and ends[0] < float(found[-1][1]):  # as in 10-20k, but not in 500-1k
        ends[0] *= _UNITS.get(found[-1][2], 1)
    low, high, before = ends[0], ends[-1], text[: found[-1].start()]
    excludes = _UNDER.search(before) and not _UP_TO.search(before)
    stop = high if excludes else high + (1 if high.is_integer() else _JUST_OVER)
    if len(ends) == 2:
        return (Span(low, stop), high, False) if low < stop else None
    if _UNDER.search(text) or _UP_TO.search(text):
        return Span(-math.inf, stop), high, False
    if _OVER.search(text) or _FROM.search(text):
        return Span(low, math.inf), math.inf, bool(_OVER.search(before) and ">=" not in text)
    return Span(low, low + _JUST_OVER), low, False


def ranks(labels: Sequence[str]) -> dict[str, float]:
    """From low to high, by their words or numbers. Empty unless most labels tell their rank."""
    by_numbers = {label: max(span.low, -1e300) for label, span in spans(labels).items()}
    found = max(_by_words(labels, _SCHOOLING), _by_words(labels, _LEVELS), by_numbers, key=len)
    found |= {label: -math.inf for label in labels if _NO_INCOME.match(folded(label))}
    answers = [label for label in labels if not is_no_answer(label)]
    return found if len({*found.values()}) > 1 and 2 * len(found) > len(answers) else {}


def _by_words(labels: Sequence[str], scale: Sequence[tuple[float, str]]) -> dict[str, float]:
    found = {}
    for label in labels:
        text = label.casefold().replace("_", " ")
        rank = next((rank for rank, pattern in scale if re.search(pattern, text)), None)
        if rank is not None:
            found[label] = rank - 0.5 if _SHORT_OF.match(text) else rank
    return found


def counterparts(
    labels: Sequence[str],
    others: Sequence[str],
    attribute: str | None,
    same_as: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, list[str]]:
    """For each label, those of `others` that some of its people have.

    They are the ones that `same_as` names, or else its synonyms and the bands that overlap it.
    """

    def key(label: str) -> str:
        return folded(specs_label(attribute, label))

    by_key: dict[str, list[str]] = {}
    for other in others:
        by_key.setdefault(key(other), []).append(other)
    named = {label: (label, *(same_as or {}).get(label, ())) for label in labels}
    found = {
        label: list(dict.fromkeys(other for name in names for other in by_key.get(key(name), ())))
        for label, names in named.items()
    }
    taken = {other for matches in found.values() for other in matches}
    if theirs := {other: span for other, span in spans(others).items() if other not in taken}:
        for label, span in spans(labels).items():
            if not found[label]:
                found[label] = [other for other, their in theirs.items() if span.overlap(their)]
    return found
