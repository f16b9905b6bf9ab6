"""The one table of column names, and what other names suggest. Case and spacing never count."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from streetpanel.errors import StreetpanelError, suggest
from streetpanel.specs_survey import ATTRIBUTES
from streetpanel.text import folded, words

_PEOPLE = "participant respondent rater voter user worker subject annotator person judge"
_IMAGES = "image img photo picture pic item stimulus option"
IMAGE_NOUNS = ("image", "img", "photo", "picture", "pic", "stimulus", "scene", "street")
_ENDINGS = ("", "id", "name", "file", "filename", "path", "url")


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _with_ids(nouns: str, endings: Sequence[str] = ("", "id")) -> list[str]:
    return [noun + ending for noun in nouns.split() for ending in endings]


def _sides(left: str, right: str) -> list[tuple[str, str]]:
    forms = [
        form
        for noun in (*_IMAGES.split(), "stim")
        for ending in _ENDINGS
        for form in (f"{{}}{noun}{ending}", f"{noun}{{}}{ending}", f"{noun}{ending}{{}}")
    ]
    bare = [] if left.isdigit() else [f"{{}}{ending}" for ending in _ENDINGS]
    return [(form.format(left), form.format(right)) for form in (*bare, "id{}", *forms)]


_PAIRS = [
    pair
    for sides in ("left right", "l r", "a b", "1 2", "i j", "first second")
    for pair in _sides(*sides.split())
] + [("leftchoiceid", "rightchoiceid"), ("player1", "player2")]
_OF_ANSWERS = {
    "participant": [
        *_with_ids(_PEOPLE),
        *("voteruniqueid", "prolificpid", "pid", "username", "respid", "individual"),
        *("participantprivateid", "participantpublicid", "subjectnr"),
    ],
    "question": [
        "question",
        "studyquestion",
        *_with_ids("question", ("name", "text", "id")),
        *_with_ids("indicator perception dimension criterion", [""]),
    ],
    "choice": _with_ids("choice chosen vote answer selected selection preference", [""]),
    "winner": _with_ids("winner", ("", "id", "image")),
    "loser": _with_ids("loser", ("", "id", "image")),
    "tie": ["tie", "istie", "tied", "draw", "isdraw"],
    "slider": ["slider", "slidervalue", "sliderposition"],
    "image": [*_with_ids(_IMAGES, _ENDINGS), "joinval", "uuid", "filename", "file"],
    "rating": ["rating"],
    "score": ["score", "qscore"],
    "comparisons": ["comparisons", "numcomparisons", "ncomparisons"],
    "count": [],
    "seconds": ["seconds"],
    "time": ["timestamp", "datetime", "time", "createdat"],
    **{name: [folded(name)] for name in ("p_left", "p_equal", "p_right", "synthetic")},
}
NAMES = _OF_ANSWERS | {
    # Stated choices.
    "task": ["task", "taskid", "choiceset", "choicetask", "chid", "obsid"],
    "alternative": ["alternative", "alternativeid", "alt", "altid", "option"],
    "chosen": ["chosen", "choice", "selected"],
    "available": ["available", "avail"],
    # Places.
    "lat": ["lat", "latitude"],
    "lon": ["lon", "longitude", "lng", "long"],
    "north": ["y", "northing", "pointy", "ycoord"],
    "east": ["x", "easting", "pointx", "xcoord"],
    "shape": ["geometry", "wkt", "geom"],
    "address": ["addressid", "id", "participant", "participantid", "address", "name"],
    "kind": ["kind", "category", "type", "fclass", "class"],
    "gps_time": ["time", "timestamp", "datetime", "gpstime", "utc", "time(utc)", "seconds", "date"],
}
"""Each role's spellings, folded. The first that a file has is the one that counts."""
# What else may hold the choice, in a file of pairs that has no better column.
_VAGUE_CHOICES = ("preferred", "pick", "decision", "outcome", "result", "response", "score")
_ANSWER_WORDS = word_set(
    "choice chosen answer selected selection preference winner loser rating qscore verdict margin "
    "picked judgment judgement vote"
).union(_VAGUE_CHOICES)
SIDES = ("left", "right")
ROLES = (*SIDES, *_OF_ANSWERS, "trial", "chosen", "left_wins", "right_wins")
"""What one column of a file of answers can be. The last four are found by a layout."""
ANSWER_ROLES = (*SIDES, "image", "choice", "winner", "loser", "tie", "slider", "rating", "score")
ROW_IDS = ("responseid", "sessionid", "runid", "assignmentid", "id", "token", "emailaddress")
"""These name a sitting or a row, which is a person where a row has all of their answers."""
# What MTurk and Gorilla put around a name. What was put in is never an answer.
_AFFIXES = re.compile(r"^(?:Input\.|Answer\.|Spreadsheet: ?)|\.label$")
# What Qualtrics, MTurk, LimeSurvey and jsPsych record for themselves.
_BOOKKEEPING = re.compile(
    "(start|end|recorded|submit)date|date(submitted|started|lastaction|stamp)|lastpage|seed|"
    "startlanguage|ipaddress|recipient.+|external(data)?reference|location(lat|long)itude|"
    "distributionchannel|userlanguage|hit(type)?id|assignmentid|reward|keywords|maxassignments|"
    "(creation|accept|submit|autoapproval|approval)time|expiration|requester(annotation|feedback)|"
    "(assignmentduration|autoapprovaldelay|lifetime)inseconds|numberofsimilarhits|.+approvalrate|"
    "internalnodeid|timeelapsed|pluginversion"
)
_OF_VOTES = {
    *(name for names in (*_PAIRS, *_OF_ANSWERS.values()) for name in names if name != "seconds"),
    *word_set("index no day studyid category attribute dataset method censored reason reasonfor"),
} - {"aid"}  # a mobility aid, unless `b_id` beside it makes it the id of image A
# Data can look like the others: a choice is "left" or "image A", and a column may be "a".
HEADER_NAMES = {
    name for role, names in _OF_ANSWERS.items() for name in names if role not in ("tie", "image")
} | {"image", "imageid", "uuid", "limgsafe", "responseid", "category", "attribute"}

# The words of other names.
COUNT_WORDS = word_set("count counts n num number freq frequency times votes wins tally")
WEIGHT_WORDS = word_set("weight weights wt wgt w pweight fweight")
# As surveys abbreviate and translate it. WTP and WTA are a willingness to pay and to accept.
_WEIGHT = re.compile("weights?$|wght|wgt|^wt(?![pa]$)|wt$|gewicht|^weging|^peso$|^poids|^ponder")
_OF_A_BODY = word_set("body bodyweight overweight underweight birth kg lb lbs pounds")
PERSONAL = word_set("age sex birthyear yearofbirth income occupation job ethnicity race")
_NO_IMAGE_WORDS = word_set(
    "age old years many often freq frequency familiar familiarity experience children household "
    "income education gender self overall total mean average confidence progress finished status "
    "duration seconds time lat lon latitude longitude"
)
_FILLERS = word_set(
    "is was of the vote row trial pair match case participant user flag id name label code value "
    "text final raw input"
)
# No counts, though `number` alone may be one.
_SERIAL = re.compile("(trial|pair|row|match|case|participant|user)(number|num)")

# What tools record of a trial, and what describes a person or a place.
HARMLESS = PERSONAL | word_set(
    "id index idx order position trial round page seq rt ms time seconds duration latency "
    "elapsed date day month year confidence certainty difficulty device browser os "
    "screen width height key button comment comments note notes reason city country lat lon long "
    "click clicks weather"
)


def find_columns(
    names: Sequence[str], given: Mapping[str, str], place: str, taken: Collection[str] = ()
) -> dict[str, str]:
    """The file's column for each of `ROLES` that it has. `given` goes before any known name."""
    found = {role: column_called(name, names, place) for role, name in given.items()}
    taken = {"", *taken, *found.values()}
    free = by_spelling([name for name in names if name not in taken])
    # Winners and losers that the user named need no sides.
    for left, right in () if {"winner", "loser"} <= found.keys() else _PAIRS:
        sides = {"left": free.get(left), "right": free.get(right)} | found
        if sides["left"] and sides["right"]:
            found |= {side: str(sides[side]) for side in ("left", "right")}
            break
    answered = found.keys() & {"choice", "winner", "slider", "rating", "score"}
    for role, spellings in _OF_ANSWERS.items():
        overruled = answered and role in ("choice", "slider", "rating", "score")
        if role not in found and not overruled and (named := first_of(spellings, free)):
            found[role] = named
    if "choice" not in given and image_roles(found) == ("winner", "loser"):
        found.pop("choice", None)  # its cells must show what it says of them
    if is_berlins(found, names) and not answered:
        found["choice"] = found["score"]
    unchosen = "left" in found and not found.keys() & {"choice", "winner", "slider"}
    if unchosen and (named := first_of(_VAGUE_CHOICES, free)):
        found["choice"] = named
    return found


def is_complete(roles: Collection[str]) -> bool:
    """Whether these are enough to read an answer from each row."""
    found = set(roles)
    if found.issuperset(SIDES):
        return not found.isdisjoint({"choice", "winner", "slider"})
    return {"winner", "loser"} <= found or ("image" in found and bool(found & {"rating", "score"}))


def bare(name: str) -> str:
    """Without what a survey tool has put around it, as in `Answer.choice.label`."""
    return _AFFIXES.sub("", name)


def by_spelling(names: Iterable[str]) -> dict[str, str]:
    """The first column of each folded spelling, with or without a survey tool's affixes."""
    spelled: dict[str, str] = {}
    for name in (names := list(filter(None, names))):
        spelled.setdefault(folded(name), name)
    for name in names:
        if bare(name) != name and (name.startswith("Answer.") or not is_answer_name(bare(name))):
            spelled.setdefault(folded(bare(name)), name)
    return spelled


def column_called(name: str, names: Sequence[str], place: str) -> str:
    """In any case and spacing, or by its number where the file has no header."""
    if name in names:
        return name
    if found := first_of([folded(name), f"column{name}"], by_spelling(names)):
        return found
    raise StreetpanelError(
        f"--columns: {place} has no column '{name}'. {suggest(name, filter(None, names)):.500}"
    )


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(folded(name)))


def is_answer_name(name: object) -> bool:
    """`winner_id` may hold an answer, but `vote_id` numbers the rows."""
    named = words(name)
    numbers_rows = "id" in named and named.isdisjoint(("winner", "loser", "choice", "chosen"))
    return is_called(name, _ANSWER_WORDS) and not numbers_rows


def image_roles(roles: Collection[str]) -> tuple[str, ...]:
    """The roles of the columns that say what was shown."""
    pairs = (("left", "right"), ("winner", "loser"))
    return next((pair for pair in pairs if all(role in roles for role in pair)), ("image",))


def pairs_among(spelled: Mapping[str, str]) -> list[tuple[str, str]]:
    """The columns that are named like the two images of a pair."""
    pairs = (pair for pair in _PAIRS if pair[0] in spelled and pair[1] in spelled)
    return [(spelled[first], spelled[second]) for first, second in pairs]


def first_of(spellings: Iterable[str], spelled: Mapping[str, str]) -> str | None:
    return next((spelled[spelling] for spelling in spellings if spelling in spelled), None)


def is_berlins(found: Mapping[str, str], names: Iterable[str]) -> bool:
    """The layout of Costa et al. (2023), whose `Winner` is filled on ties too."""
    spellings = set(map(folded, names))
    return (
        folded(found.get("left", "")) in ("imagel", "imagei")
        and "score" in found
        and bool(spellings & {"winner", "tie", "dataset"} or {"datetime", "user"} <= spellings)
    )


def sided_names(names: Sequence[str]) -> set[str]:
    """The columns that come in twos, one for each image of a pair."""
    spelled = by_spelling(names)
    sided = {s for s in spelled if "left" in s and s.replace("left", "right") in spelled}
    sided |= {spelling.replace("left", "right") for spelling in sided}
    paired = {name for pair in pairs_among(spelled) for name in pair}
    return paired | {spelled[spelling] for spelling in sided}


def about_votes(names: Sequence[str]) -> set[str]:
    """The columns that are no attributes of a person, even if they never change."""
    return sided_names(names) | {n for n in names if folded(n) in _OF_VOTES or is_bookkeeping(n)}


def is_called(name: object, known: frozenset[str]) -> bool:
    """Whether the name says nothing but this: `n_votes` is a count, and `tree_count` is not."""
    telling = words(name)
    if not _SERIAL.fullmatch(folded(str(name))):
        telling = telling - (_FILLERS - known)
    return bool(telling) and telling <= known


def names_a_weight(name: object) -> bool:
    """Such as `anweight` or `PERWT`, but not `body_weight`."""
    named = words(name)
    return named.isdisjoint(_OF_A_BODY) and any(map(_WEIGHT.search, named))


def names_no_image(name: str) -> bool:
    """Whether a column's name is one for a person's trait, a place or a tool's own record."""
    named = words(name)
    is_known = folded(name) in PERSONAL or folded(name) in map(folded, ATTRIBUTES)
    is_telling = named & _NO_IMAGE_WORDS and named.isdisjoint(IMAGE_NOUNS)
    return bool(is_known or is_telling or is_bookkeeping(name))
