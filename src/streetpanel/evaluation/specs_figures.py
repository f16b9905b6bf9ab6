"""How real people voted on "Which place looks safer?", to set beside a synthetic panel.

Computed from the 5,000 `safe` votes of the 1,000 participants of SPECS (Quintana et al., Nature
Cities, 2025; data set matiasqr/specs, CC BY-SA 4.0).
"""

QUESTION = "safe"
PAIRS_EACH = 5
TIE_SHARE = 0.226
TIE_SHARE_BY = {
    "gender": {"female": 0.256, "male": 0.195},
    "country": {
        "Chile": 0.239,
        "Netherlands": 0.181,
        "Nigeria": 0.267,
        "Singapore": 0.242,
        "USA": 0.199,
    },
}
NEVER_TIE_SHARE = 0.481
NEVER_TIE_BY_CHANCE = 0.279
LEFT_SHARE = 0.507
"""Of the votes that are not ties."""
WIN_RATE_SPREAD = 0.14
"""The standard deviation of photos' win rates, once chance is taken out."""
