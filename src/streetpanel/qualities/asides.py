"""An English question with more around it: a definition, examples, a scene or an instruction.

Those are set aside only where they are in the words of the quality's own entry, since
"safer (from earthquakes)" has the same form as "greener (trees, hedges)".
"""

import re
from functools import cache

from streetpanel.qualities.entries import bank
from streetpanel.qualities.gists import NOT, PAUSE, UNCLEAR, english, terms_of
from streetpanel.qualities.phrasings import VAGUE, Match, listed, optional, phrasings, stems_of

_SENTENCE_END = re.compile(r"(?<=[\w)][\w)][.?!])\s+")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_EXPLAINING = re.compile(
    r"\s[-\u2013\u2014]\s|\b(?:i\.\s?e|e\.\s?g)\b\.?|,\s(?:that is|meaning|in other words)\b"
    r"|\b(?:such as|for example|for instance)\b"
)
_DEFINING = re.compile(r"\b(we mean|means|refers to|is defined as|look out for|and so on|etc)\b")
_OF_ANSWERING = re.compile(
    r"(there (is|are) )?no (right|correct|wrong)( or \w+)? answers?"
    r"|(go with|trust|use|give|follow) your (first|gut|own) (impression|instinct|feeling|judg)\w*"
    r"|answer (quickly|honestly)"
    r"|(do not|don['\u2019]t) (overthink( it)?|think too (long|much|hard))"
    r"|use the (whole|full|entire) (range of the )?scale"
    r"|(ignore|disregard) the (weather|season)( and the (quality of the photo\w*|\w+ quality))?"
)
# Any of these may turn the scale round.
_OF_THE_SCALE = re.compile(
    r"=|\b(\d+|zero|one|scales?|scores?|points?|stars?|marks?|slider|numbers|values?|ratings?"
    r"|grades?|(high|low)(er|est)?(?= (means|is|for|ind\w+)\b)|left|right|top|bottom|click|select"
    r"|pick|choose|tap|tick|indicate|rank)\b"
)
# A second question begins its sentence, unlike "i.e. how easily ...".
_ASKING_ANOTHER_THING = re.compile(
    r"^(which|where|how)\b|\b(only|solely|instead|not|ignor\w+|disregard\w*|exclud\w+)\b"
)
# Of an aside's words, in the entry. Chosen on questions that are not the benchmark's.
_LEAST_SHARE, _FEWEST_KNOWN = 0.5, 2


def apart_from_asides(text: str) -> Match | None:
    question, asides = parts(text)
    match = listed(english().read(question))
    return match if match and all(_adds_nothing(each, question, match) for each in asides) else None


def parts(text: str) -> tuple[str, list[str]]:
    """The question is the sentence that asks, or else the first, up to where it explains."""
    text = _OF_ANSWERING.sub(" ", text.lower())
    sentences = _SENTENCE_END.split(_BRACKETS.sub(" ", text))
    asking = (each for each in sentences if each.rstrip().endswith("?") or each.startswith("rate "))
    sentences.remove(main := next(asking, sentences[0]))
    question, *explained = _EXPLAINING.split(main)
    asides = [*explained, *sentences, *_BRACKETS.findall(text)]
    return question, [_EXPLAINING.sub(" ", aside) for aside in asides]


def _adds_nothing(aside: str, question: str, match: Match) -> bool:
    if _OF_THE_SCALE.search(aside):
        return False
    aside = _DEFINING.sub(" ", aside)
    terms = frozenset(terms_of(aside)) - {PAUSE}
    asked = frozenset(terms_of(question)) - {PAUSE, NOT}
    found = listed(english().read(aside))
    if not terms or (found and found.name == match.name):
        return not terms or found == match
    is_turned = any(term.opposite in terms or {term, NOT} <= terms for term in asked)
    own = stems_of(asked)
    said = stems_of(terms - {NOT}) - own - optional() - VAGUE
    if is_turned or UNCLEAR in terms or _ASKING_ANOTHER_THING.search(aside):
        return False
    if _make_another_quality(own, said, match.name):
        return False
    return len(said & _vocabulary(match.name)) >= max(_LEAST_SHARE * len(said), _FEWEST_KNOWN)


def _make_another_quality(asked: frozenset[str], said: frozenset[str], name: str) -> bool:
    """As "safer" and "at night" do. "Grass" is a quality with or without "greener"."""
    together, *apart = (
        {each.match.name for each in phrasings() if each.stems <= stems}
        for stems in (asked | said, asked, said)
    )
    return bool(together.difference([name], *apart))


@cache
def _vocabulary(name: str) -> frozenset[str]:
    entry = bank()[name]
    terms = terms_of(". ".join((*entry.more, *entry.less, *entry.high, *entry.low)))
    return stems_of(frozenset(terms) - {PAUSE, NOT})
