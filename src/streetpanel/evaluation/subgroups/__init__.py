"""Whether groups of people answer differently, and whether a synthetic panel's groups do too."""

from streetpanel.evaluation.subgroups.cases import Settings
from streetpanel.evaluation.subgroups.comparison import compare_effects
from streetpanel.evaluation.subgroups.groupings import By, Groupings
from streetpanel.evaluation.subgroups.level import level_test
from streetpanel.evaluation.subgroups.scale_use import scale_use_test
from streetpanel.evaluation.subgroups.shuffling import tie_rate_test
from streetpanel.evaluation.subgroups.taste import taste_test

__all__ = [
    "By",
    "Groupings",
    "Settings",
    "compare_effects",
    "level_test",
    "scale_use_test",
    "taste_test",
    "tie_rate_test",
]
