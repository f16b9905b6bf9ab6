"""Drawing on a wall, on the ground or on a cut-out, in that surface's own coordinates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from streetpanel.places.scenes.canvas import Canvas, Point
from streetpanel.places.scenes.colours import Colour

Flat = tuple[float, float]

_SHADOW = 0x1E2446


@cache
def unit_circle(corners: int) -> tuple[Flat, ...]:
    turns = [math.tau * corner / corners for corner in range(corners)]
    return tuple((math.cos(turn), math.sin(turn)) for turn in turns)


def oval(u: float, v: float, half_u: float, half_v: float, corners: int = 16) -> list[Flat]:
    return [(u + half_u * cos, v + half_v * sin) for cos, sin in unit_circle(corners)]


@dataclass(frozen=True)
class Plane:
    """A surface on which u runs rightwards, v upwards and w out of it, in units of `scale` m."""

    canvas: Canvas
    origin: Point
    across: Point = (1, 0, 0)
    up: Point = (0, 1, 0)
    out: Point = (0, 0, -1)
    shade: float = 0
    scale: float = 1

    @classmethod
    def ground(cls, canvas: Canvas) -> Plane:
        """The ground, where u is x and v is z."""
        return cls(canvas, (0, 0, 0), up=(0, 0, 1), out=(0, 1, 0))

    @classmethod
    def along_street(cls, canvas: Canvas, x: float, near: float, far: float) -> Plane:
        """An upright surface between two distances, on its side that the camera sees."""
        facing = 1 if x < canvas.eye[0] else -1
        origin = (x, 0, near if facing > 0 else far)
        shade = canvas.wall_shade(facing)
        return cls(canvas, origin, across=(0, 0, facing), out=(facing, 0, 0), shade=shade)

    @property
    def distance(self) -> float:
        return self.origin[2]

    def point(self, u: float, v: float, w: float = 0) -> Point:
        return self._points([(u, v)], w)[0]

    def _points(self, outline: Sequence[Flat], w: float = 0) -> list[Point]:
        (x, y, z), scale = self.origin, self.scale
        (out_x, out_y, out_z), (across_x, _, across_z), (_, up_y, up_z) = (
            self.out,
            self.across,
            self.up,
        )
        x, y, z = x + w * scale * out_x, y + w * scale * out_y, z + w * scale * out_z
        return [
            (x + u * scale * across_x, y + v * scale * up_y, z + (u * across_z + v * up_z) * scale)
            for u, v in outline
        ]

    def moved(self, u: float = 0, v: float = 0, w: float = 0) -> Plane:
        return replace(self, origin=self.point(u, v, w))

    def polygon(self, outline: Sequence[Flat], colour: Colour, opacity: float = 1) -> None:
        self.canvas.fill(self._points(outline), colour, self.shade, opacity)

    def shadow(self, outline: Sequence[Flat], opacity: float = 0.24) -> None:
        self.polygon(outline, _SHADOW, opacity)

    def rect(
        self, u0: float, v0: float, u1: float, v1: float, colour: Colour, opacity: float = 1
    ) -> None:
        self.polygon([(u0, v0), (u1, v0), (u1, v1), (u0, v1)], colour, opacity)

    def disc(self, u: float, v: float, radius: float, colour: Colour) -> None:
        self.polygon(oval(u, v, radius, radius), colour)

    def stroke(
        self, path: Sequence[Flat], width: float, colour: Colour, opacity: float = 1
    ) -> None:
        """A line of a true width in the plane, so that it foreshortens with the surface."""
        left, right = [], []
        for index, (u, v) in enumerate(path):
            (u0, v0), (u1, v1) = path[max(index - 1, 0)], path[min(index + 1, len(path) - 1)]
            half = width / 2 / (math.hypot(u1 - u0, v1 - v0) or 1)
            left.append((u - (v1 - v0) * half, v + (u1 - u0) * half))
            right.append((u + (v1 - v0) * half, v - (u1 - u0) * half))
        self.polygon(left + right[::-1], colour, opacity)

    def face(self, corners: Sequence[Point], colour: Colour, shade: float) -> None:
        """A polygon that leaves the plane, with its corners as (u, v, w)."""
        self.canvas.fill([self.point(*corner) for corner in corners], colour, shade)

    def ledge(
        self, u0: float, v0: float, u1: float, v1: float, depth: float, colour: Colour
    ) -> None:
        """A block that stands out from a wall."""
        eye_height = self.canvas.eye[1] - self.origin[1]
        v, shade = (v0, 0.6) if eye_height < v0 else (v1, 0)
        self.face([(u0, v, 0), (u1, v, 0), (u1, v, depth), (u0, v, depth)], colour, shade)
        u = u0 if self.across[2] > 0 else u1
        self.face([(u, v0, 0), (u, v1, 0), (u, v1, depth), (u, v0, depth)], colour, 0.25)
        front = [(u0, v0, depth), (u1, v0, depth), (u1, v1, depth), (u0, v1, depth)]
        self.face(front, colour, self.shade)
