"""Walls, roofs and the ground floors of homes."""

from streetpanel.places.scenes.architecture import GROUND_FLOOR, STOREY, Building
from streetpanel.places.scenes.canvas import Canvas
from streetpanel.places.scenes.colours import IRON, WHITE, Colour, mix, shaded
from streetpanel.places.scenes.plane import Flat, Plane
from streetpanel.places.scenes.scene import Scene
from streetpanel.places.scenes.shops import draw_shop
from streetpanel.places.scenes.wear import draw_graffiti, draw_wall_wear, faded
from streetpanel.places.scenes.windows import GLASS, draw_window

_DEPTH = 12
_MANSARD_RISE, _MANSARD_SETBACK = 2.6, 0.9


def draw_building_shadow(ground: Plane, building: Building) -> None:
    x, near = building.spot
    if building.closes_street or x * ground.canvas.sun_side < 0:
        return
    reach = [ground.canvas.shadow_of(x, v, near + u) for u, v in _front_outline(building)]
    ground.shadow(reach)


def draw_building(canvas: Canvas, scene: Scene, building: Building, has_shop: bool) -> None:
    x, z = building.spot
    if building.closes_street:
        front = Plane(canvas, (x, 0, z), shade=canvas.wall_shade(0))
    else:
        front = Plane.along_street(canvas, x, z, z + building.width)
    wall = faded(building.wall, scene)
    trim = mix(wall, faded(WHITE, scene), 0.72)

    _body(front, building, wall)
    _masonry(front, building, wall)
    draw_wall_wear(front, scene, building)
    _roofline(front, building, wall, trim)
    for storey in range(building.storeys):
        for u in building.bay_centres:
            sill = front.moved(u, GROUND_FLOOR + storey * STOREY + 0.7)
            draw_window(sill, scene, building.dressing, trim, faded(building.accent, scene))
    front.ledge(0, GROUND_FLOOR - 0.1, building.width, GROUND_FLOOR + 0.1, 0.12, trim)
    if has_shop:
        draw_shop(front, scene, building)
    else:
        _home(front, scene, building, trim)
    draw_graffiti(front, scene, building)


def _front_outline(building: Building) -> list[Flat]:
    width, height = building.width, building.height
    left_half = [(0.0, 0.0), (0.0, height)]
    if building.roof == "gable":
        left_half.append((width / 2, height + width * 0.48))
    elif building.roof == "stepped":
        for step in range(4):
            u = (step + 0.4) * width / 8
            left_half += [(u, height + step * 0.85), (u, height + (step + 1) * 0.85)]
    return left_half + [(width - u, v) for u, v in reversed(left_half)]


def _body(front: Plane, building: Building, wall: Colour) -> None:
    width, height = building.width, building.height
    near = 0 if front.across[2] > 0 else width
    side_shade = front.canvas.wall_shade(0)
    side = [(0.0, 0.0), (height, 0.0), (height, -_DEPTH), (0.0, -_DEPTH)]
    if building.roof == "mansard":
        top, back = height + _MANSARD_RISE, -_MANSARD_SETBACK
        side[2:3] = [(top, back), (top, -_DEPTH)]
        slope = [(0, height, 0), (width, height, 0), (width, top, back), (0, top, back)]
        front.face(slope, building.tiles, front.shade)
    elif building.roof != "flat":
        ridge = height + width * 0.42
        slope = [(near, height, 0), (width / 2, ridge, 0), (width / 2, ridge, -_DEPTH)]
        front.face([*slope, (near, height, -_DEPTH)], building.tiles, side_shade)
    if building.roof in ("flat", "mansard"):
        top = side[2][0]
        chimney = front.moved(abs(near - 0.8) - 0.4, top - 0.6, -2.2)
        chimney.ledge(-0.08, 1.9, 0.88, 2.1, 1.0, building.tiles)
        chimney.ledge(0, 0, 0.8, 1.9, 0.9, shaded(wall, 0.2))
    front.face([(near, v, w) for v, w in side], wall, side_shade + 0.1)
    front.polygon(_front_outline(building), wall)


def _masonry(front: Plane, building: Building, wall: Colour) -> None:
    width = building.width
    front.rect(0, 0, width, GROUND_FLOOR, shaded(wall, 0.1))
    if front.distance < 45:
        for course in range(2, 8):
            front.rect(0, course / 2, width, course / 2 + 0.035, shaded(wall, 0.26))
    front.rect(0, 0, width, 0.55, shaded(mix(wall, 0xA8A29C, 0.6), 0.3))
    front.rect(0, 0, 0.1, building.height, shaded(wall, 0.5))


def _roofline(front: Plane, building: Building, wall: Colour, trim: Colour) -> None:
    width, height = building.width, building.height
    if building.roof in ("gable", "stepped"):
        front.stroke(_front_outline(building)[1:-1], 0.28, trim)
        front.disc(width / 2, height + 1.1, 0.6, trim)
        front.disc(width / 2, height + 1.1, 0.44, GLASS)
        return
    if building.roof == "mansard":
        for u in building.bay_centres:
            dormer = front.moved(u, height + 0.4, -0.6)
            dormer.ledge(-0.5, 0, 0.5, 1.5, 0.55, trim)
            dormer.moved(w=0.55).rect(-0.33, 0.2, 0.33, 1.3, GLASS)
    front.rect(0, height - 0.65, width, height, shaded(wall, 0.3))
    front.ledge(0, height - 0.25, width, height + 0.1, 0.35, trim)


def _home(front: Plane, scene: Scene, building: Building, trim: Colour) -> None:
    door_at = scene.stream("door", building.spot).choice(building.bay_centres)
    paint = faded(building.accent, scene)
    for u in building.bay_centres:
        if u != door_at:
            draw_window(front.moved(u, 1.25), scene, "plain", trim, paint)
    door = front.moved(door_at)
    door.rect(-0.72, 0, 0.72, 3.05, trim)
    door.rect(-0.55, 0.15, 0.55, 2.35, paint)
    door.rect(-0.55, 2.45, 0.55, 2.9, GLASS)
    for low, high in ((0.35, 1.0), (1.25, 2.15)):
        door.rect(-0.36, low, 0.36, high, shaded(paint, 0.3))
    door.disc(0.44, 1.12, 0.05, IRON)
    door.ledge(-0.85, 3.05, 0.85, 3.2, 0.3, trim)
    door.ledge(-0.8, 0, 0.8, 0.15, 0.35, 0xBDB6AE)
