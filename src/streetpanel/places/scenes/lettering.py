"""A few capital letters as pen strokes, so that signs need no font."""

from itertools import pairwise

from streetpanel.places.scenes.colours import Colour
from streetpanel.places.scenes.plane import Plane

# Each stroke is a run of points, and each point is a column (0 to 4) and a row (0 to 6).
_STROKES = {
    "A": "002640 1232",
    "B": "00063645443303 3342413000",
    "C": "4536160501103041",
    "D": "00062644422000",
    "E": "46060040 0333",
    "F": "460600 0333",
    "I": "2026 1030 1636",
    "K": "0006 460340",
    "L": "060040",
    "M": "0006234640",
    "O": "100105163645413010",
    "R": "00063645443303 2340",
    "S": "453616050413334241301001",
    "T": "0646 2620",
    "Y": "062346 2320",
}


def draw_word(plane: Plane, word: str, height: float, colour: Colour) -> None:
    """Write a word that is centred on the plane's origin."""
    # Letters are wide, because a sign along the street is seen at a slant.
    column, row, advance = height / 4.2, height / 6, 6
    start = -(len(word) * advance - 2) / 2
    for place, letter in enumerate(word):
        for stroke in _STROKES[letter].split():
            points = [
                ((start + place * advance + int(u)) * column, (int(v) - 3) * row)
                for u, v in zip(stroke[::2], stroke[1::2], strict=True)
            ]
            for segment in pairwise(points):
                plane.stroke(segment, height / 5, colour)
