"""Stand-ins for models and people."""

from zlib import crc32

import numpy as np
from scipy.special import log_softmax

from streetpanel.survey_engine.trials import Answer

_LOW_WORDS = ("dangerous", "deserted", "poor", "ugl", "interest", "cheer", "bad", "barren")


def brightness(photo):
    return np.asarray(photo.picture()).mean() / 255


class FakeLanguageModel:
    """Likes bright photos, and the left side by `side_bias`. Keeps the queries that it gets."""

    name = "fake"
    identity = "fake@1"

    def __init__(self):
        self.queries = []
        self.side_bias = 0.0
        self.taste = lambda text: 4.0

    def log_probabilities(self, queries):
        self.queries += queries
        return log_softmax([self._logits(query) for query in queries], axis=1)

    def unload(self):
        pass

    def _logits(self, query):
        text = "".join(part for part in query.parts if isinstance(part, str))
        seen = [self.taste(text) * brightness(p) for p in query.photos]
        if len(seen) == 1:
            return [-seen[0] if any(word in text for word in _LOW_WORDS) else seen[0], 0]
        if query.options[0] == "yes":  # the question asks for less
            seen.reverse()
        return [seen[0] + self.side_bias, *[0] * (len(query.options) - 2), seen[1]]


class FakeEncoder:
    """Its captions respond to brightness alone, while its features hold the colours too."""

    name = "fake encoder"
    identity = "fake encoder@1"

    def similarities(self, photos, captions):
        signs = [-1 if any(word in text for word in _LOW_WORDS) else 1 for text in captions]
        return np.outer([4 * brightness(photo) for photo in photos], signs)

    def features(self, photos):
        return np.array([np.ravel(photo.picture().resize((2, 2))) / 255 for photo in photos], "f4")

    def unload(self):
        pass


class UnrelatedSentences:
    """A sentence encoder to which no two texts are alike."""

    def embed(self, texts):
        rows = np.array([np.random.default_rng(crc32(t.encode())).normal(size=128) for t in texts])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class ScriptedRespondent:
    """Replies one trial at a time with `reply(trial)`, and keeps the trials that it was asked."""

    def __init__(self, reply=lambda trial: Answer(trial, "script", [0.5, 0.2, 0.3])):
        self.reply, self.asked = reply, []

    def answer(self, trials):
        for trial in trials:
            self.asked.append(trial)
            yield [self.reply(trial)]
