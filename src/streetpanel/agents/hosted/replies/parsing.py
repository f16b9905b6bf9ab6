"""A reply as probabilities where it has any, else as a sampled answer, else as a failure."""

import json
import math
import re
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from streetpanel.agents.backends.remote import ChatReply, Token
from streetpanel.agents.hosted.replies.verdict import verdict_of
from streetpanel.agents.hosted.replies.words import ANSWER_MARK, Vocabulary
from streetpanel.scoring.choice_model import CHOICES, LEFT, RIGHT
from streetpanel.survey_engine.trials import FailureKind

_THOUGHT = r"(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad|reflection)"
_THINKING = re.compile(
    rf"""(?P<end> [<\[◁]\|?/{_THOUGHT}\|?[>\]▷] | <\|?end_(?:of_)?{_THOUGHT}\|?> | <channel\|>
        | <\|channel\|>\s?final | assistantfinal | \[begin\ final\ response\]
        | \.\.\.done\ thinking\. | <unused95> )
    | [<\[◁]\|?{_THOUGHT}\|?[>\]▷] | <\|?(?:begin|start)_(?:of_)?{_THOUGHT}\|?>
    | <\|channel\|?>\s?(?:analysis|commentary|thought) | \Aanalysis(?-i:(?=[A-Z]))
    | \Athinking\.\.\.\n | <unused94>
    | (?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>)user  # a turn that the model made up
    """,
    re.I | re.X,
)
_ANSWER = r"(?:final[_-]?)?(?:answer|choice|vote|verdict|solution|box|respuesta|antwoord)"
_MARKUP = re.compile(
    rf"""(?P<answer> \\(?:boxed|fbox) | [<\[]{_ANSWER}[>\]] | <\|begin_of_{_ANSWER}\|>
        | <(?:{_ANSWER}\ \w{{1,20}}|\w{{1,20}}\ {_ANSWER})=(?=["']\w+["']\ ?/>) )
    | (?<=["'])\ ?/>
    | (?<=\w)\*{{1,2}}(?=\ (?-i:[A-Z][a-z]))  # "*smiles* The left"
    | (?P<inline> </?(?:b|i|u|em|strong|span|code|mark)(?:\ [^<>]{{0,80}})?> | &\w{{2,6}};
        | \\(?!(?:left|right)\}}|n(?-i:[A-Z]))[a-z]{{2,}}(?=[{{\s$(\\])
        | ~~[^~\n]{{1,200}}~~ | [*`] )
    | <[|\uff5c][^<>]{{1,40}}> | <\w{{1,40}}\|> | <\w{{1,20}}_\w{{1,20}}>
    | </?(?:s|eos|bos|pad|br\ ?/?)>
    | </[\w:-]{{1,40}}> | \[/?(?:inst|end[\w ]{{0,20}}|{_ANSWER})\] | \\n
    | (?:\[\ \]|\(\ \)|[☐⬜○])[^\n\[(☑☒✅●]*  # a box that is not ticked
    | <(?P<tag>[\w:-]{{1,40}})(?:\ [^<>]{{0,200}})?>
    """,
    re.I | re.X,
)
_CLOSING_TAG = re.compile(r"</([\w:-]{1,40})>")
_FENCE = re.compile(r"```\w{1,12}(?=\n(?!```))")


def unwrapped(reply: str) -> str:
    """What the model says to the reader, with each character where it was in the reply.

    Thinking, special tokens and markup become blanks, so that a word keeps its place among tokens.
    """
    text = _FENCE.sub(lambda fence: " " * len(fence[0]), without_thinking(reply))
    closed = set(_CLOSING_TAG.findall(text))

    def blanked(markup: re.Match[str]) -> str:
        if markup["tag"] and markup["tag"] not in closed:  # "<left>" is a word in brackets
            return markup[0]
        mark = ANSWER_MARK if markup["answer"] else " " if markup["inline"] else "\n"
        return mark.ljust(len(markup[0]))

    return _MARKUP.sub(blanked, text.replace("\u2019", "'"))


def without_thinking(reply: str) -> str:
    """A block that never ends takes the rest. One with only an end was opened by the prompt."""
    spans: list[tuple[int, int]] = []
    opened = None
    for marker in _THINKING.finditer(reply):
        if not marker["end"]:
            opened = marker.start() if opened is None else opened
        elif opened is None:
            spans = [(0, marker.end())]
        else:
            spans.append((opened, marker.end()))
            opened = None
    if opened is not None:
        spans.append((opened, len(reply)))
    pieces, position = [], 0
    for start, end in spans:
        pieces += [reply[position:start], "\n".ljust(end - start)]
        position = end
    return "".join([*pieces, reply[position:]])


_SMALLEST_PROBABILITY = 1e-9
_LETTER = re.compile(r"[^\W\d_]")
_LETTERS_COMPARED = 12
# A key and its value, in JSON or in what models write for it: other quotes or none, a trailing
# comma, a per cent sign. A number must be followed by something, as one that is cut off is not.
_FIELD = re.compile(
    r"""(?<!\w)(?P<key>\w{1,40})["'\u201d*]{0,3}[ \t]{0,9}[:=][\s*]{0,40}
    (?: (?P<text>"(?:[^"\\]|\\.)*+") | '(?P<quoted>[^'\n]*+)'
      | (?P<number>[-+]?[\d.]++(?:e[-+]?\d+)?)(?=[ %*]{0,9}(?:[;}\n\r<`]|,(?!\d)|//|\#)|%) )""",
    re.X | re.I,
)
_REASON_LABEL = re.compile(r"^[\W_]*+(?:(?:reason|razón|reden)[\W_]{0,3}:\s*)?", re.I)

Fields = Mapping[str, object]
_REFUSAL = re.compile(
    r"\bI(?: am|'m)? (?:\w+ly )?(?:can(?:'t|not)|won't|will not|unable|not able|not comfortable|"
    r"not going to|shouldn't|(?:must|have to) (?:\w+ )?decline|decline|refuse|"
    r"(?:do not|don't) (?:feel comfortable|make|judge|have the ability))|"
    r"\bI(?:'d| would)? (?:rather|prefer) not|not something I|(?:not|n't) (?:be )?appropriate|"
    r"\b(?:sorry|I apologi[sz]e|as an AI|language model|inappropriate)\b|"
    r"(?:not |im)possible (?:for me )?to (?:judge|assess|determine)|"
    r"no (?:me )?es posible|no puedo|lo siento|prefiero no|modelo de lenguaje|como (?:una )?IA\b|"
    r"(?:ik kan|kan ik) (?:\S+ ){0,6}(?:niet|geen)|het spijt me|als (?:AI|taalmodel)|"
    r"liever (?:niet|geen)",
    re.I,
)
_PICTURES = r"(?:images?|photos?|pictures?|im[aá]genes|fotos?|foto's|afbeeldingen)"
_SAW_NOTHING = re.compile(
    rf"(?:n't|not|unable to|no(?: puedo)?) (?:\w+ly )?(?:see|view|access|open|ver|veo) "
    rf"(?:(?:any|the|these|your|las|ninguna) )?{_PICTURES}(?! (?:as|very|well|clearly|being))|"
    rf"{_PICTURES} (?:\w+ ){{0,2}}(?:didn't|did not|failed to|won't) (?:load|come through|upload)|"
    rf"\bno {_PICTURES} (?:\w+ ){{0,2}}(?:attached|provided|included|uploaded)|"
    rf"\b(?:zie geen {_PICTURES}|{_PICTURES} niet (?:zien|bekijken))",
    re.I,
)
_INDIFFERENCE = re.compile(
    "difference|apart|distinguish|separate|decide|(?:over|than) the other|"
    "diferencia|decidir|verschil|kiezen",
    re.I,
)


class ParsedReply(NamedTuple):
    kind: Literal["answered"] | FailureKind
    text: str
    method: str = ""
    chances: Sequence[float] | None = None  # of left, equal and right
    choice: str | None = None
    reason: str | None = None
    reason_for: str | None = None  # the answer that it explains, which the draw may not pick
    censored: bool = False  # an option was too unlikely to be listed, and its value is a guess
    ratings: Sequence[float | None] | None = None  # by question
    ends: Sequence[Sequence[Sequence[str]] | None] | None = None  # by question, high and low

    @property
    def is_whole(self) -> bool:
        return self.kind == "answered" and None not in (self.ratings or ())

    def stored(self) -> dict[str, object]:
        """What `ParsedReply(**stored)` restores."""
        return {name: value for name, value in self._asdict().items() if value or name == "text"}


def read_vote(vocabulary: Vocabulary, with_logprobs: bool, reply: ChatReply) -> ParsedReply:
    if reply.refusal:
        return ParsedReply("refused", str(reply.refusal))
    if reply.chances:
        chances = _stated(next(iter(reply.chances.values())), vocabulary)
        return ParsedReply("answered", "", "decisions", chances) if chances else failed(reply)
    choice = vocabulary.meaning(reply.text.strip(" \n.").lower())
    if choice and choice in vocabulary.choices:  # the usual reply, which needs no grammar
        return _sampled(vocabulary, reply, choice, "", "" if with_logprobs else None, reply.text)

    text, fields = unwrapped(reply.text), _fields(reply)
    if _SAW_NOTHING.search(text):  # whatever side it names, it is no vote on the photos
        return ParsedReply("refused", reply.text)
    verdict = verdict_of(text, vocabulary, reply.truncated)
    reason = str(fields.get("reason") or "") if "{" in text else ""
    if (chances := _stated(fields, vocabulary)) and ("{" in text or not verdict):
        favoured = CHOICES[chances.index(max(chances))]
        if (favoured == "equal" or chances[LEFT] == chances[RIGHT]) and declines(text):
            return ParsedReply("refused", reply.text)
        return ParsedReply("answered", reply.text, "stated", chances, None, reason, favoured)
    if verdict is None:
        return failed(reply)
    if verdict.choice == "equal" and declines(text):
        return ParsedReply("refused", reply.text)
    opening = verdict.opening
    if "{" not in text:
        rest = text[opening.end :] if opening else text
        reason = " ".join(_REASON_LABEL.sub("", rest).replace(ANSWER_MARK, " ").split())
    before = text[: opening.start] if opening and with_logprobs else None
    return _sampled(vocabulary, reply, verdict.choice, reason, before, text)


def _sampled(
    vocabulary: Vocabulary,
    reply: ChatReply,
    choice: str,
    reason: str,
    before: str | None,
    text: str,
) -> ParsedReply:
    """With probabilities, if `before` is the text before the vote and its token is found."""
    token = None if before is None else _token_after(before, text, reply.tokens)
    if token and (found := _from_logprobs(token, vocabulary, choice)):
        chances, censored = found
        return ParsedReply(
            "answered", reply.text, "logprobs", chances, None, reason or None, choice, censored
        )
    return ParsedReply("answered", reply.text, "sampled", None, choice, reason or None, choice)


def read_ratings(names: Sequence[str], reply: ChatReply) -> ParsedReply:
    """A rating from 0 to 100 for each name, or None for one that the reply lacks."""
    if reply.refusal:
        return ParsedReply("refused", str(reply.refusal))
    fields: Fields
    if reply.chances:
        fields = {
            name: sum(float(level) * p for level, p in chances.items())
            / (sum(chances.values()) or math.nan)
            for name, chances in reply.chances.items()
        }
    else:
        fields = _fields(reply)
    ratings = [_number(fields.get(name)) for name in names]
    if all(rating is None for rating in ratings):
        return failed(reply)
    return ParsedReply(
        "answered", reply.text, "decisions" if reply.chances else "stated", ratings=ratings
    )


def failed(reply: ChatReply) -> ParsedReply:
    if is_refusal(without_thinking(reply.text)):
        return ParsedReply("refused", reply.text)
    if reply.truncated:
        return ParsedReply("truncated", f"Cut off; raise --reply-tokens. {reply.text}".strip())
    return ParsedReply("unparsable", reply.text or json.dumps(reply.chances or ""))


def _fields(reply: ChatReply) -> Fields:
    """The values at any depth, by their keys in lower case."""
    pairs = []
    for field in _FIELD.finditer(without_thinking(reply.text) + ("" if reply.truncated else "\n")):
        value = field["number"] or field["quoted"]
        if field["text"]:
            with suppress(ValueError):
                value = json.loads(field["text"], strict=False)
        pairs.append((field["key"].lower().removeprefix("p_"), value))
    return _unanimous(pairs)


def _unanimous(pairs: Iterable[tuple[str, object]]) -> Fields:
    """A key with two values has none."""
    values: dict[str, object] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            values[key] = None
    return values


def _number(value: object) -> float | None:
    try:
        number = float(str(value).rstrip("% "))
    except ValueError:
        return None
    return number if 0 <= number <= 100 else None


def _stated(fields: Fields, vocabulary: Vocabulary) -> list[float] | None:
    """Percentages or fractions. Numbers that add up to neither are not probabilities."""
    given = _unanimous((vocabulary.meaning(key.lower()) or "", v) for key, v in fields.items())
    numbers = {choice: _number(given.get(choice)) for choice in vocabulary.choices}
    if None in numbers.values():
        return None
    values = [numbers.get(choice) or 0.0 for choice in CHOICES]
    total = sum(values)
    return (
        [value / total for value in values] if 0.9 <= total <= 1.1 or 90 <= total <= 110 else None
    )


def _token_after(before: str, text: str, tokens: Sequence[Token]) -> Token | None:
    """The token that begins the word after `before`, if the tokens spell the text that far.

    They may hold thinking that the text lacks, so places are counted in letters outside it.
    """
    if not tokens or (len(tokens) == 1 and not before and _LETTER.match(tokens[0].text)):
        return tokens[0] if tokens else None
    spelt = unwrapped("".join(token.text for token in tokens).replace("\u0120", " "))
    skipped = len(_LETTER.findall(before))
    letters = list(islice(_LETTER.finditer(spelt), skipped + _LETTERS_COMPARED))
    own = "".join(letter[0] for letter in letters)
    if len(own) <= skipped or not "".join(_LETTER.findall(text)).startswith(own):
        return None
    ends = list(accumulate(len(token.text) for token in tokens))
    return tokens[bisect(ends, letters[skipped].start())]


def _from_logprobs(
    token: Token, vocabulary: Vocabulary, choice: str
) -> tuple[list[float], bool] | None:
    if vocabulary.begun_by(token.text) != choice:
        return None
    listed = [(text, math.exp(min(log, 0.0))) for text, log in token.alternatives]
    mass = dict.fromkeys(vocabulary.choices, 0.0)
    for text, probability in listed:
        if (begun := vocabulary.begun_by(text)) in mass:
            mass[begun] += probability
    unlisted = max(1 - sum(probability for _, probability in listed), 0.0)
    absent = [option for option, probability in mass.items() if probability == 0]
    # With one option known and much left unlisted, the others' shares would be pure guesses.
    if choice in absent or (len(absent) == len(mass) - 1 and unlisted > 0.05):
        return None
    # An absent option is below the least likely token listed, and within what is left over.
    bound = min(unlisted / max(len(absent), 1), *(probability for _, probability in listed))
    mass |= dict.fromkeys(absent, max(bound / 2, _SMALLEST_PROBABILITY))
    total = sum(mass.values())
    return ([mass.get(c, 0.0) / total for c in CHOICES], bool(absent)) if total > 0 else None


def declines(reason: str) -> bool:
    """The reason given for a tie is that the model won't judge, not that it sees no difference."""
    return is_refusal(reason) and not _INDIFFERENCE.search(reason)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text.replace("\u2019", "'")))
