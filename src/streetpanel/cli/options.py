"""Every option, declared once, so that it means one thing in all commands."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from streetpanel.cli import parsers
from streetpanel.text import assigned

_PLACEHOLDERS = {str: "TEXT", int: "N", float: "NUMBER", Path: "PATH", bool: ""}


@dataclass(frozen=True)
class Parameter:
    """An option, or else an argument, whose `spelling` is in capitals."""

    spelling: str
    """Several are parted by spaces. A switch has two halves, as in --ties/--no-ties."""
    kind: type
    help: str
    default: str = ""
    """In words, for the help. The value is the function's own. An argument with one is optional."""
    repeats: bool = False
    required: bool = False
    parse: Callable[[Any], object] | None = None
    placeholder: str = ""
    keyword: str = ""
    """The function's, where that is not the option's name. `plant.where` is a key of `plant`."""
    needs: str = ""
    """Another option, without which this one means nothing."""

    @property
    def spellings(self) -> list[str]:
        return self.spelling.replace("/", " ").split()

    @property
    def flag(self) -> str:
        return self.spellings[0]

    @property
    def name(self) -> str:
        return self.flag.lstrip("-").replace("-", "_").lower()

    @property
    def is_option(self) -> bool:
        return self.spelling.startswith("-")

    @property
    def usage(self) -> str:
        if not self.is_option:
            usage = f"{self.spelling}..." if self.repeats else self.spelling
            return f"[{usage}]" if self.default else usage
        value = self.placeholder or _PLACEHOLDERS[self.kind]
        return f"{', '.join(self.spellings)} {value}".strip()

    @property
    def meaning(self) -> str:
        sentences = [self.help]
        if self.is_option and self.repeats:
            sentences.append("Repeat for more.")
        if self.required:
            sentences.append("Required.")
        elif self.default:
            sentences.append(f"The default is {self.default}.")
        return " ".join(sentences)

    def parsed(self, value: Any) -> Any:
        return self.parse(value) if self.parse else value


class Group:
    """Options that the help shows under one heading. A command takes all, or names some."""

    def __init__(self, heading: str, *options: Parameter) -> None:
        self.heading, self.options = heading, options

    def __str__(self) -> str:
        return " ".join(option.flag for option in self.options)


def by_flag(groups: Iterable[Group]) -> dict[str, Parameter]:
    options: dict[str, Parameter] = {}
    for group in groups:
        for option in group.options:
            if options.setdefault(option.flag, option) is not option:
                raise ValueError(f"{option.flag} is declared twice")
    return options


Option = Parameter

# The formatter would give each field a line, and make this table three times as long.
# fmt: off
_OF_ANALYSES = (
    Option("--against", str, "People's votes or scores to compare with: a file, a run, a SPECS "
           "folder, or specs.", placeholder="VOTES"),
    Option("--by", str, "Compare the groups of an attribute, as gender, or of a nesting, as "
           "gender,age. In score and pilot, it may be a column of --images, as district.",
           repeats=True, placeholder="ATTRIBUTES"),
    Option("--paired", str, "The column of --images that links photos of one place, as street. "
           "--by then names what differs between them, such as before and after.", needs="--by",
           placeholder="COLUMN"),
    Option("--method", str, "How answers are scored: q, q-published, win-rate, trueskill or "
           "bradley-terry. score also has multinomial-trueskill for sliders, and mean for ratings.",
           "q, or bradley-terry for adaptive pairs"),
    Option("--prior", Path, "The output of rate, a synthetic run, a folder of images, or a table "
           "of image features. The answers decide how much it counts."),
    Option("--standardise --standardize", bool, "Even out each rater's use of a slider or scale."),
    Option("--scale", str, "What the scores imitate: q, q-published, or mean for ratings.",
           "the calibration's"),
    Option("--pairwise", bool, "Compare each pair of groups or sets of images."),
    Option("--shuffles", int, "How often the participants are shuffled.", "1,000"),
    Option("--min-comparisons", int, "The comparisons that an image needs in Welch's test.", "4"),
    Option("--min-images", int, "The images that a group needs in Welch's test.", "20"),
    Option("--limit", int, "Replay a sample of so many votes. Raise it to add more."),
)
_OF_EXPLAINING = (
    Option("--elements", Path, "A table of each image's scene elements, as elements writes it."),
    Option("--what-if", str, "An edit, as tree=+10 or tree=+10,car=-5.", repeats=True,
           placeholder="EDIT"),
    Option("--embeddings", Path, "A table of image embeddings, or the photos' folder, to compare "
           "with."),
    Option("--models", str, "Some of linear,svm,forest,boosting,network.", "all"),
    Option("--reference-share", str, "The share that others replace in the regression.", "road"),
)
_OF_CHOICES = (
    Option("--attributes", str, "Only these are terms, as time,cost.", "all that differ in a task",
           repeats=True, parse=parsers.names, placeholder="NAMES"),
    Option("--categorical", str, "Attributes whose numbers are levels, not amounts.", repeats=True,
           parse=parsers.names, placeholder="NAMES"),
    Option("--reference", str, "A base level, as trees=none or alternative=bus.", repeats=True,
           parse=partial(assigned, example="--reference trees=none"), placeholder="NAME=LEVEL"),
    Option("--constants", bool, "Add alternative-specific constants."),
    Option("--cluster", str, "The participants' column, if it has an unusual name."),
    Option("--tasks", int, "How many tasks, over all blocks.", "12"),
    Option("--alternatives", int, "How many alternatives in a task.", "3"),
    Option("--blocks", int, "Each participant answers one block.", "1"),
    Option("--expected", str, "Expected logits against the first level, as trees=0.3,0.5.",
           repeats=True, parse=parsers.logits, placeholder="NAME=LOGITS"),
    Option("--effect", float, "The smallest effect of a choice's attribute to find, in logits.",
           "0.2"),
    Option("--alpha", float, "The level of the two-sided tests.", "0.05"),
    Option("--power", float, "The chance to find each effect.", "0.8"),
)
_OF_FIELDWORK = (
    Option("--port", int, "0 picks a free one.", "8000"),
    Option("--host", str, "0.0.0.0 lets other machines in. Put HTTPS in front of it.", "127.0.0.1"),
    Option("--id-parameter", str, "Require an id in the link, such as PROLIFIC_PID.",
           keyword="fieldwork.id_parameter"),
    Option("--completion-code", str, "Shown to those who finish.",
           keyword="fieldwork.completion_code"),
    Option("--image-url", str, "The https address at which you will host the images.",
           placeholder="URL"),
)
_OF_IMAGES = (
    Option("--size", int, "How many images to select.", "400"),
    Option("--table", Path, "Metadata, a row an image.", repeats=True),
    Option("--min-complexity", str, "The least visual complexity, as 1.5 or Abuja=1.3.",
           repeats=True, parse=parsers.thresholds, placeholder="NUMBER"),
    Option("--balance", str, "The column to sample evenly by, or none.", "city"),
    Option("--clusters", int, "How many kinds of scene.", "4"),
    Option("--apart", float, "The least metres between images."),
    Option("--keep-alike", bool, "Keep near-duplicates."),
    Option("--track", Path, "A GPX file, or a table with time, lat and lon."),
    Option("--metres --meters", float, "A frame every so many metres.", "20"),
    Option("--seconds", float, "A frame every so many seconds."),
    Option("--start", str, "When the video began, as 2025-06-01T14:30:05+02:00, or 'track' if both "
           "began together.", "the time in the video file"),
    Option("--offset", float, "Seconds to add to the video's clock."),
    Option("--timezone", str, "The zone of times that name none, as Europe/Amsterdam."),
    Option("--max-gap", float, "The most seconds between two fixes to interpolate over.", "30"),
    Option("--crop-bottom", float, "The share of a frame to cut off, for a bonnet or handlebar."),
    Option("--scene-model", str, "A segmentation model or object detector: a hub name or a folder. "
           "Shares may come from one and counts from another.", "UPerNet with DETR", repeats=True),
    Option("--threshold", float, "The confidence, 0 to 1, from which an object counts."),
)
_OF_PLACES = (
    Option("--locations", Path, "Where the images are: a table of image, lat and lon, a map file, "
           "or a folder of photos with GPS.", "whatever the scores came with"),
    Option("--addresses", Path, "The places to give figures for: a table of id, lat and lon, or a "
           "map file."),
    Option("--points", Path, "Points of interest: a table, a map file or an OpenStreetMap "
           "extract."),
    Option("--radius", float, "Count what lies within so many metres.", "100"),
    Option("--decay", float, "The power of the inverse distance.", "1"),
    Option("--osm", Path, "An OpenStreetMap extract (.osm.pbf), for its streets and facilities."),
    Option("--crs", str, "The system of projected x and y, as EPSG:3067."),
    Option("--neighbours", int, "Moran's I takes so many nearest spots.", "8"),
    Option("--within", float, "Moran's I takes all spots within so many metres, by inverse "
           "distance."),
    Option("--facilities", Path, "A table of lat, lon and kind, in place of the extract's."),
    Option("--effects", Path, "The output of choices, for the street-level index."),
    Option("--levels", Path, "A table of each image's level of the attributes in --effects."),
    Option("--scores", str, "A run, votes or scores, for the perception index.",
           placeholder="VOTES"),
    Option("--spacing", float, "Origins every so many metres of street.", "50 without images"),
    Option("--settings", Path, "A TOML file of your own weights."),
)
# A command's help lists those that it takes first, in its own order.
_UNGROUPED = Group(
    "Options",
    Option("--out", Path, "Where the result goes."),
    Option("--dry-run", bool, "Print the prompts and the cost, and stop."),
    Option("--with-prompts", bool, "Add prompt files to edit."),
    Option("--image-count", int, "Scale the source to so many images."),
    Option("--compare", str, "Another study file, or changes such as pairs=10,n=500.",
           repeats=True),
    Option("--labels", str, "For the planned survey: the words of a human pilot's rating scale, "
           "lowest first, as No,Unsure,Yes.", repeats=True, placeholder="WORDS"),
    Option("--careless", float, "The share who answer without looking.", "0.1"),
    Option("--repeats", int, "Simulations of each question.", "40"),
    Option("--seed", int, "The same seed gives the same result.", "0"),
    Option("--force", bool, "Replace files that this command did not write."),
    Option("--quiet", bool, "Show only the result, warnings and errors."),
    *_OF_ANALYSES, *_OF_EXPLAINING, *_OF_CHOICES, *_OF_FIELDWORK, *_OF_IMAGES, *_OF_PLACES,
)

SURVEY = Group(
    "The survey",
    Option("-n", int, "How many participants.", "1,000"),
    Option("--question", str, "A question by its name, such as safe. To ask one of your own, give "
           "TEXT or NAME=TEXT.", "all", repeats=True, keyword="questions"),
    Option("--pairs", int, "Pairs a question, for each participant.", "5",
           keyword="pairs_per_question"),
    Option("--pairing", str, "random, balanced or adaptive.", "random"),
    Option("--strata", str, "Pair within sub-folders (folders), or within a column of "
           "--image-table."),
    Option("--image-table", Path, "A table with a column image."),
    Option("--checks", int, "Attention checks for each participant."),
    Option("--ties/--no-ties", bool, 'Offer "the same".', "--ties"),
)
GOALS = Group(
    "Goals and costs",
    Option("--goal", str, "reliability=0.8, power=0.8, comparisons=22, coverage=0.8, "
           "choice_power=0.8, margin=0.05 for a mean, or difference=0.1 for one to find.",
           "reliability=0.8", repeats=True, placeholder="NAME=NUMBER"),
    Option("--max-minutes", float, "The longest survey to recommend.", "20"),
    Option("--max-participants", int, "The most to recommend.", "20,000"),
    Option("--fee", float, "The pay for one participant."),
    Option("--hourly", float, "The pay for an hour."),
    Option("--platform-share", float, "What the platform adds to the pay, such as 0.33."),
    Option("--trial-seconds", float, "The time for a trial.", "the human pilot's, or 12"),
    Option("--other-minutes", float, "The time for consent and demographics.", "3"),
)
PEOPLE = Group(
    "Who answers",
    Option("--where", str, "Only such people, as country=Chile,USA or openness=4..5.", repeats=True,
           parse=partial(parsers.people, example="--where country=Chile,USA"),
           placeholder="NAME=VALUES", keyword="population.where"),
    Option("--quota", str, "Shares or counts, as gender=female:0.6,male:0.4.", repeats=True,
           parse=parsers.quotas, placeholder="NAME=SHARES", keyword="population.quotas"),
    Option("--population", Path, "A population file to sample from, or respondents to fit one to.",
           "that of SPECS", keyword="population.source"),
    Option("--census", Path, "A table of a population's counts or shares. Personas are sampled "
           "to match it, and people who answered are weighted to.", repeats=True,
           keyword="population.census"),
    Option("--personas", Path, "A file of the very people to use.", keyword="population.personas"),
    Option("--include-column", str, "Use this column about people although it could identify them.",
           repeats=True, placeholder="NAME", keyword="population.include_columns"),
)
PLANTING = Group(
    "An effect of a known size",
    Option("--plant", str, "Plant it in these people, as gender=female.", repeats=True,
           parse=partial(parsers.people, example="--plant gender=female"),
           placeholder="NAME=VALUES", keyword="plant.where"),
    Option("--taste-r", float, "How their taste correlates with others'.", needs="--plant",
           keyword="plant.taste_r"),
    Option("--tie-factor", float, "Times the usual tie threshold.", needs="--plant",
           keyword="plant.tie_factor"),
)
MODEL = Group(
    "The model",
    Option("--model", str, "local, local:fast, local:<hub name or folder>, openai:<name> or "
           "<provider>:<name>.", "local"),
    Option("--read-as", str, "Read each image as each kind of persona, such as country,gender.",
           placeholder="ATTRIBUTES"),
    Option("--persona", str, "What a model is told of a person: full, demographics, personality or "
           "none.", "full"),
    Option("--prompts", Path, "A folder of your own prompt files."),
    Option("--calibration", Path, "A file that calibrate wrote for the model."),
)
TEACHING = Group(
    "A teacher",
    Option("--teacher", str, "A language model, named as for --model, that reads some of the "
           "photos. The image encoder learns from it, and scores them all.", "none"),
    Option("--teacher-photos", int, "How many photos the teacher reads.", "300"),
)
ROLE_PLAY = Group(
    "Role-play",
    Option("--ask", str, "single: one image at a time. pair: role-play, with both images.",
           "pair for a hosted model, and else single"),
    Option("--both-orders/--one-order", bool, "Show each pair both ways round.",
           "both for a local model, and as its check finds for a hosted one"),
    Option("--reasons/--no-reasons", bool, "Hosted: a short reason with each vote."),
    Option("--composite/--no-composite", bool, "Hosted: both photos in one image."),
    Option("--language", str, "Hosted: en, es, nl or persona.", "en"),
)
HOSTED = Group(
    "Hosted models",
    Option("--budget", float, "A hard cap in US dollars, over all models and starts."),
    Option("--token-cap", int, "A hard cap in tokens, over all models and starts."),
    Option("--price", str, "US dollars a million tokens, if not listed.",
           placeholder="INPUT,OUTPUT"),
    Option("--yes", bool, "Accept the cost, and what a study file sends, unasked."),
    Option("--base-url", str, "A server that speaks the model's API.", placeholder="URL"),
    Option("--api-key-env", str, "The environment variable that holds the key for --base-url.",
           placeholder="NAME"),
    Option("--elicitation", str, "How probabilities are got: auto, logprobs, stated, sampled or "
           "decisions.", "auto"),
    Option("--effort", str, "How much the model reasons, such as low or high.", "the least"),
    Option("--temperature", float, "Of the model's sampling.", "the server's"),
    Option("--image-size", int, "The longer side of the images that are sent, in pixels.", "512"),
    Option("--reply-tokens", int, "The most tokens a reply may have."),
    Option("--check/--no-check", bool, "Try the model on drawn scenes first.", "--check"),
    Option("--flex/--no-flex", bool, "OpenAI's slower tier, at half the price."),
    Option("--concurrency", int, "The most calls at once.", "32"),
    Option("--timeout", float, "Seconds a call may take.", "120"),
    Option("--retry-failed", bool, "Ask again where a call failed."),
)
READING = Group(
    "Reading tables",
    Option("--columns", str, "The file's own column names, as left=img_a,right=img_b. ignore=NAME "
           "sets one aside.", repeats=True, parse=parsers.columns, placeholder="OURS=THEIRS"),
    Option("--codes", str, "The file's own codes for choices, as left=0,equal=1,right=2.",
           repeats=True, parse=partial(assigned, example="--codes left=0,equal=1,right=2"),
           placeholder="OURS=THEIRS"),
    Option("--key", Path, "What each column of a wide file showed: a table of them. For "
           "import-qualtrics, that is the folder that export-qualtrics wrote."),
    Option("--keep", str, "Only such rows, as phase=main, quality=good,fair, year=2018.. or "
           "weather!=rainy.", repeats=True, placeholder="COLUMN=VALUE"),
    Option("--participants", Path, "A table with a row of attributes for each participant."),
    Option("--images", Path, "A folder of the photos, or a table of image, city and so on."),
)
LARGE_RUNS = Group(
    "Large runs",
    Option("--store", str, "The PostgreSQL database that holds the work: "
           "postgresql://user@host/database.", placeholder="URL"),
    Option("--scheduler", str, "Let a Dask cluster's workers do the work: tcp://host:8786.",
           placeholder="URL"),
)
# fmt: on

GROUPS = (SURVEY, GOALS, PEOPLE, PLANTING, MODEL, TEACHING, ROLE_PLAY, HOSTED, READING, LARGE_RUNS)
OPTIONS = by_flag((_UNGROUPED, *GROUPS))
