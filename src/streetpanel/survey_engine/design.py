"""Who is shown what: from a study and a seed to trials. Nobody gets the same images twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil, comb

import numpy as np

from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_design import efficient_design
from streetpanel.survey_engine.questions import ChoiceQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import NO_IMAGE, TrialBatch, name_key, uniform

_efficient = lru_cache(8)(efficient_design)  # a pilot asks for the same one many times
SPECS_PAIRS_PER_QUESTION = 5
MAX_TRIALS = 100_000_000
_TRIALS_A_ROUND = 10_000
_ADAPTIVE_ROUNDS = 16
_RANDOM_ROUNDS = 4  # of those: scores need a start, and the test for information needs fair pairs
Standing = Mapping[int, Floats]
"""By question, each photo's score so far."""
_NEAREST_SHARE = 0.125  # of the images, on either side, that count as similar


class ChoiceSets:
    """The tasks of a stated-choice experiment, and which of them each participant gets."""

    def __init__(self, question: ChoiceQuestion, seed: int) -> None:
        self.question, self._seed = question, seed
        design = _efficient(
            tuple(question.level_counts),
            tasks=question.task_count,
            alternatives=question.alternatives,
            blocks=question.blocks,
            seed=seed,
        )
        self.d_error = design.d_error
        rows = design.levels.reshape(-1, len(question.attributes))
        distinct, index = np.unique(rows, axis=0, return_inverse=True)
        labels = {name: list(levels) for name, levels in question.attributes.items()}
        # Each street that is shown, as its level of every attribute.
        self.profiles = [
            {name: labels[name][level] for name, level in zip(labels, row, strict=True)}
            for row in distinct.tolist()
        ]
        by_block = index.reshape(-1, question.alternatives)[np.argsort(design.block, kind="stable")]
        # (blocks, tasks, alternatives): indices of profiles.
        self.blocks: Ints = by_block.reshape(question.blocks, -1, question.alternatives)

    def shown(self, people: Ints) -> Ints:
        """(people, tasks, alternatives). Blocks take turns; tasks and sides are shuffled."""
        blocks, tasks, alternatives = self.blocks.shape
        keys = (name_key(self.question.name), people[:, None, None], np.arange(tasks)[:, None])
        order = np.argsort(uniform(self._seed, "task", *keys), axis=1)
        sides = np.argsort(uniform(self._seed, "side", *keys, np.arange(alternatives)), axis=2)
        return np.asarray(self.blocks[people[:, None, None] % blocks, order, sides])


class Strata:
    """Sets of images, such as view angles, that are paired only among themselves.

    They take turns in a cycle, evenly spaced, and each as often as it has images.
    """

    def __init__(self, of_image: Sequence[str], seed: int) -> None:
        _, stratum, sizes = np.unique(of_image, return_inverse=True, return_counts=True)
        self.members = np.split(np.argsort(stratum, kind="stable"), np.cumsum(sizes)[:-1])
        owner = np.repeat(np.arange(len(sizes)), sizes)
        turn = np.concatenate([np.arange(size) for size in sizes])
        order = np.argsort((turn + uniform(seed, "strata", owner)) / sizes[owner])
        self._owner, self._turn = owner[order], turn[order]
        self._slots = np.split(np.argsort(order), np.cumsum(sizes)[:-1])

    def most_pairs(self) -> int:
        """The longest run of the cycle in which no stratum runs out of distinct pairs."""
        runs = []
        for slots in self._slots:
            size = len(slots)
            cycles, turn = np.divmod(np.arange(size) + comb(size, 2), size)
            runs.append(int((cycles * len(self._owner) + slots[turn] - slots).min()))
        return min(runs)

    def turns(self, people: Ints, pairs: int) -> tuple[Ints, Ints]:
        """(people, pairs): each pair's stratum, and how many of its pairs came before in all."""
        cycle, slot = np.divmod(people[:, None] * pairs + np.arange(pairs), len(self._owner))
        owner = self._owner[slot]
        return owner, cycle * np.bincount(self._owner)[owner] + self._turn[slot]


@dataclass(frozen=True)
class Design:
    """Questions are indices into `study.asked`.

    Images are the photos, then the experiment's profiles, then each check's correct and wrong one.
    """

    study: Study
    participants: int
    images: int  # the photos alone
    strata: tuple[str, ...] = ()  # by photo

    def __post_init__(self) -> None:
        if self.study.questions_for("votes"):
            self._check_pairs()
        for question, count in zip(self.study.asked, self.counts, strict=True):
            if question.table == "ratings" and count > self.images:
                raise StreetpanelError(
                    f"images_each is {count} for '{question.name}', but there are only "
                    f"{self.images} images. Lower it, or add images."
                )
        if self.trial_count > MAX_TRIALS:
            raise StreetpanelError(
                f"{self.trial_count:,} trials are over the limit of {MAX_TRIALS:,}. "
                "Use fewer participants or pairs."
            )

    def _check_pairs(self) -> None:
        if self.pairs > self._most_pairs:
            made = "these strata give a person" if self.strata else f"{self.images} images make"
            raise StreetpanelError(
                f"pairs_per_question is {self.pairs}, but {made} only {self._most_pairs} distinct "
                "pairs. Lower it, or add images."
            )
        if self.study.pairing == "balanced" and self.participants * self.pairs < self.images - 1:
            raise StreetpanelError(
                f"{self.participants * self.pairs} pairs a question can't connect {self.images} "
                f"images. Use {ceil((self.images - 1) / self.pairs)} participants or more."
            )

    @cached_property
    def pairs(self) -> int:
        return self.study.pairs_per_question or min(SPECS_PAIRS_PER_QUESTION, self._most_pairs)

    @cached_property
    def counts(self) -> list[int]:
        """By question, the trials of one participant."""
        return [question.trials_each(self.pairs, self.images) for question in self.study.asked]

    @property
    def trials_each(self) -> int:
        return sum(self.counts)

    @property
    def trial_count(self) -> int:
        return self.participants * self.trials_each

    @cached_property
    def experiment(self) -> ChoiceSets | None:
        question = self.study.choice_question
        return ChoiceSets(question, self.study.seed) if question else None

    @property
    def rounds(self) -> int:
        return ceil(self.participants / self._people_a_round)

    def needs_standing(self, person: int) -> bool:
        """Whether their pairs depend on the scores so far."""
        return self.study.pairing == "adaptive" and person >= _RANDOM_ROUNDS * self._people_a_round

    def people_of(self, round_number: int) -> Ints:
        first = round_number * self._people_a_round
        return np.arange(first, min(first + self._people_a_round, self.participants))

    def trials(self, round_number: int, standing: Callable[[], Standing] = dict) -> TrialBatch:
        return self.trials_of(self.people_of(round_number), standing)

    def trials_of(
        self, people: Ints, standing: Callable[[], Standing], rated: Standing | None = None
    ) -> TrialBatch:
        """By participant, in the order of showing, which is that of the ids.

        `standing` gives the scores so far, and is called only if they count. `rated` has each
        photo's number of ratings, for one person who is to make up for others.
        """
        scores = standing() if self.needs_standing(people[0]) else rated or {}
        shown = [self.shown(q, people, scores.get(q)) for q in range(len(self.counts))]
        widest = max(own.shape[2] for own in shown)
        images = np.full((len(people), self.trials_each, widest), NO_IMAGE)
        for own, end in zip(shown, np.cumsum(self.counts), strict=True):
            images[:, end - own.shape[1] : end, : own.shape[2]] = own
        ids = people[:, None] * self.trials_each + self._slots(people)
        question = np.repeat(np.arange(len(self.counts)), self.counts)
        position = np.concatenate([np.arange(count) for count in self.counts])
        numbers = np.stack(np.broadcast_arrays(ids, people[:, None], question, position), axis=-1)
        return TrialBatch(numbers.reshape(-1, 4), images.reshape(-1, widest))[np.argsort(ids, None)]

    def shown(self, question: int, people: Ints, scores: Floats | None = None) -> Ints:
        """(people, trials, images from the left). With `scores`, pairs are of similar photos, and
        the photos to rate are those with the lowest.

        Draws are keyed by the question's name, so adding a question changes no other's trials.
        """
        asked, seed, count = self.study.asked[question], self.study.seed, self.counts[question]
        key, experiment = name_key(asked.name), self.experiment
        if asked.table == "ratings":
            return self._to_rate(key, people, count, scores)[..., None]
        if asked.table == "choices" and experiment:
            return self.images + experiment.shown(people)
        if asked.table == "checks":
            first = self.images + (len(experiment.profiles) if experiment else 0)
            pairs = first + 2 * (question - len(self.study.questions)) + np.arange(2)
        else:
            pairs = self._pairs(key, people, scores)
        swap = uniform(seed, "side", key, people[:, None], np.arange(count)) < 0.5
        return np.where(swap[..., None], pairs[..., ::-1], pairs)

    def _to_rate(self, key: int, people: Ints, each: int, rated: Floats | None) -> Ints:
        seed = self.study.seed
        hands = balanced_images(seed, key, people, each, self.images)
        if not self.study.balances_ratings:
            return hands
        if rated is not None:
            # Among equals their own hand goes first, so nothing changes while nobody leaves.
            lots = uniform(seed, "make up", key, people[:, None], np.arange(self.images))
            np.put_along_axis(lots, hands, -1, axis=1)
            hands = np.lexsort((lots, np.broadcast_to(rated, lots.shape)))[:, :each]
        # A hand that spans two decks is dealt in the same order every time.
        order = np.argsort(uniform(seed, "order", key, people[:, None], hands), axis=1)
        return np.take_along_axis(hands, order, axis=1)

    def _pairs(self, key: int, people: Ints, scores: Floats | None) -> Ints:
        seed, is_balanced = self.study.seed, self.study.pairing == "balanced"

        def among(images: Ints, key: int, people: Ints, pairs: int) -> Ints:
            if is_balanced:
                return images[balanced_pairs(seed, key, people, pairs, len(images))]
            if scores is None:
                return images[random_pairs(seed, key, people, pairs, len(images))]
            return images[similar_pairs(seed, key, people, pairs, scores[images])]

        if not self._strata:
            return among(np.arange(self.images), key, people, self.pairs)
        stratum_of, earlier = self._strata.turns(people, self.pairs)
        shown = np.empty((len(people), self.pairs, 2), np.int64)
        for stratum in np.unique(stratum_of).tolist():
            images, own_key = self._strata.members[stratum], name_key(f"{key} {stratum}")
            row, column = np.nonzero(stratum_of == stratum)
            if is_balanced:  # one tournament, in which each pair is the next game
                shown[row, column] = among(images, own_key, earlier[row, column], 1)[:, 0]
            else:
                distinct, person = np.unique(people[row], return_inverse=True)
                own_earlier = np.arange(len(row)) - np.searchsorted(row, row)
                most = min(self.pairs, comb(len(images), 2))
                shown[row, column] = among(images, own_key, distinct, most)[person, own_earlier]
        return shown

    def _slots(self, people: Ints) -> Ints:
        """Where each trial comes in its person's survey. A check is anywhere but first."""
        checks = np.arange(len(self.study.checks))
        others = self.trials_each - len(checks)
        places = others * uniform(self.study.seed, "check", people[:, None], checks)
        keys = np.hstack([np.tile(np.arange(others), (len(people), 1)), places])
        return np.argsort(np.argsort(keys, axis=1, kind="stable"), axis=1)

    @cached_property
    def _strata(self) -> Strata | None:
        return Strata(self.strata, self.study.seed) if self.strata else None

    @cached_property
    def _most_pairs(self) -> int:
        return self._strata.most_pairs() if self._strata else comb(self.images, 2)

    @property
    def _people_a_round(self) -> int:
        if self.study.pairing == "adaptive":
            return ceil(self.participants / _ADAPTIVE_ROUNDS)
        return ceil(_TRIALS_A_ROUND / self.trials_each)


def random_pairs(seed: int, question_key: int, people: Ints, pairs: int, images: int) -> Ints:
    """(people, pairs, 2): every set of distinct pairs is equally likely, as in SPECS."""
    chosen = _distinct(seed, question_key, people, pairs, comb(images, 2))
    larger = ((1 + np.sqrt(1 + 8 * chosen)) / 2).astype(np.int64)
    return np.stack([chosen - larger * (larger - 1) // 2, larger], axis=-1)


def similar_pairs(seed: int, question_key: int, people: Ints, pairs: int, scores: Floats) -> Ints:
    """(people, pairs, 2): images of nearby rank, each as likely to be shown as any other.

    The ranks stand on a circle, going up one side and down the other, so that the best and the
    worst have as many neighbours as the rest.
    """
    images = len(scores)
    reach = max(ceil(_NEAREST_SHARE * images), ceil(pairs / images))
    if 2 * reach >= images:
        return random_pairs(seed, question_key, people, pairs, images)
    step, seat = np.divmod(_distinct(seed, question_key, people, pairs, images * reach), images)
    seats = np.stack([seat, (seat + step + 1) % images], axis=-1)
    height, going_down = np.minimum(seats, images - 1 - seats), 2 * seats >= images
    # Each person has their own sides of the circle, or odd ranks would rarely meet even ones.
    turned = uniform(seed, "circle", question_key, people[:, None, None], height) < 0.5
    rank = np.minimum(2 * height + (going_down ^ turned), images - 1)
    # Rounded, so that the last bits, which differ between computers, do not order equal scores.
    lots = uniform(seed, "equals", question_key, np.arange(images))
    by_rank = np.lexsort((lots, scores.round(6)))
    return np.asarray(by_rank[rank])


def balanced_pairs(seed: int, question_key: int, people: Ints, pairs: int, images: int) -> Ints:
    """(people, pairs, 2): consecutive games of a shuffled round-robin tournament.

    However many are played, exposures differ by one at most, and the first `images` games
    connect all images. No pair returns before all have been used.
    """
    game = (people[:, None] * pairs + np.arange(pairs)) % comb(images, 2)

    def shuffled(purpose: str, count: int) -> Ints:
        return np.argsort(uniform(seed, purpose, question_key, np.arange(count)))

    hub = images - 1  # the other seats stand on a circle around it
    if images % 2:
        # Walecki's cycles through all images, each played as every other edge, twice around.
        cycle, step = np.divmod(game, images)
        seat = (2 * step[..., None] + np.arange(2)) % images
        zigzag = np.where(seat % 2, -(seat // 2), seat // 2)
        seats = np.where(seat == 0, hub, (shuffled("days", hub // 2)[cycle, None] + zigzag) % hub)
    else:
        # The circle method. Days 0 and 1 stay first: together they are a cycle through all images.
        day, table = np.divmod(game, images // 2)
        day = np.concatenate([[0, 1], 2 + shuffled("days", max(hub - 2, 0))])[day]
        seats = np.stack([(day + table) % hub, np.where(table, (day - table) % hub, hub)], axis=-1)
    return shuffled("seats", images)[seats]


def _distinct(seed: int, question_key: int, people: Ints, count: int, below: int) -> Ints:
    """(people, count): a sample without replacement for each person."""
    position = np.arange(count)
    draws = uniform(seed, "pair", question_key, people[:, None], position)
    return _from_ranks((draws * (below - position)).astype(np.int64), below)


def _from_ranks(ranks: Ints, below: int) -> Ints:
    """Each is a rank among the numbers that its row has not yet taken. By halves, for speed."""
    if (half := ranks.shape[1] // 2) == 0:
        return ranks
    first, rest = _from_ranks(ranks[:, :half], below), _from_ranks(ranks[:, half:], below)
    # The rest step over the first half. Rows are set apart, so that one search serves them all.
    row = np.arange(len(ranks))[:, None]
    free_below = np.sort(first, axis=1) - np.arange(half) + row * below
    steps = np.searchsorted(free_below.ravel(), rest + row * below, "right") - row * half
    return np.hstack([first, rest + steps])


def balanced_images(seed: int, question_key: int, people: Ints, each: int, images: int) -> Ints:
    """(people, each): distinct images, dealt from a deck that is shuffled whenever it runs out.

    However many people there are, the images' counts differ by one at most. The shuffling mixes
    who rates what, without which a harsh rater could not be told from a poor set of images.
    """
    deck, slot = np.divmod(people[:, None] * each + np.arange(each), images)
    decks, slots = np.unique(deck)[:, None], np.arange(images)
    # The slots of a hand that spans two decks stay in place, or it might hold an image twice.
    first_of_hand = slots - (decks * images + slots) % each
    keys = uniform(seed, "deck", question_key, decks, slots)
    keys = np.where(first_of_hand + each > images, 1 + slots, keys)
    keys = np.where(first_of_hand < 0, slots - images, keys)
    dealt = np.argsort(keys, axis=1)[np.searchsorted(decks[:, 0], deck), slot]
    return np.argsort(uniform(seed, "cards", question_key, slots))[dealt]
