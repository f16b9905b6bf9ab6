import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.places.spheres import paint_panoramas, textured
from tests.web.people import Person, stored_answers
from tests.web.test_in_browser import DESKTOP, PHONE, ready

SIDEWAYS = PHONE | {"viewport": {"width": 700, "height": 340}}
SHADES = {"Front": 40, "Right": 100, "Back": 160, "Left": 220}


@pytest.fixture
def study(tmp_path):
    """A pair, a rating of each form and a check, all of panoramas."""
    shades = np.array([list(SHADES.values())] * 2)
    folder = paint_panoramas(tmp_path / "around", shades[..., None], contrast=5)
    rating = {"kind": "rating", "images_each": 1}
    return {
        "images": [folder],
        "pairs_per_question": 1,
        "questions": [
            "safe",
            rating | {"name": "green"},
            rating | {"name": "walk", "scale": ["Badly", "Well"]},
        ],
        "checks": [{"text": "Which?", "correct": folder / "0.jpg", "wrong": folder / "1.jpg"}],
    }


def drag(page, across, down=0):
    """With a finger or the mouse. It begins and ends on the first picture, which is an answer."""
    box = page.locator(".picture").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    way = [{"x": x + across * part, "y": y + down * part} for part in (0, 0.5, 1)]
    if page.evaluate("navigator.maxTouchPoints"):
        screen = page.context.new_cdp_session(page)
        for kind, at in zip(("Start", "Move", "Move", "End"), [*way, None], strict=True):
            points = [at] if at else []
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    else:
        page.mouse.move(**way[0])
        page.mouse.down()
        page.mouse.move(**way[2], steps=2)
        page.mouse.up()


def assert_faces(page, direction):
    expect(page.get_by_role("radio", name=direction)).to_be_checked()
    screen = Image.open(io.BytesIO(page.screenshot())).convert("L")
    for picture in page.locator(".picture").all():
        box = picture.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        middle = np.asarray(screen.crop((x - 30, y - 30, x + 30, y + 30)))
        assert np.abs(middle.astype(int) - SHADES[direction]).max() < 25


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS, DESKTOP], ids=["phone", "sideways", "desktop"])
def test_people_turn_and_that_is_never_an_answer(browser, serve, study, device):
    serving, complaints = serve(study=study, about=[]), []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(serving.url)
        page.get_by_role("button", name="I agree").click()
        for done in range(4):
            page.locator(f'progress[value="{done}"]').wait_for()
            if page.locator("main.section").count():
                page.get_by_role("button", name="Continue").click()
            ready(page, "trial")
            assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
            expect(page.get_by_role("radio", name="All")).to_be_checked()
            drag(page, -40)
            assert_faces(page, "Front")
            drag(page, 40)
            drag(page, 0, 40)
            assert_faces(page, "Left")
            page.keyboard.press("Shift+T")
            assert_faces(page, "Back")
            page.get_by_role("radio", name="Front").click()
            for key in ("ArrowRight", "Enter"):
                page.keyboard.press(key)
            assert_faces(page, "Right")
            assert len(stored_answers(serving.folder)) == done
            if page.get_by_role("slider").count():
                page.get_by_role("slider").fill("90")
            answer = page.get_by_role("button").first
            answer.click() if device is DESKTOP else answer.tap()
        ready(page, "finished")
    assert len(stored_answers(serving.folder)) == 4 and not complaints


def test_a_panorama_meets_a_photo(serve, tmp_path):
    folder = paint_panoramas(tmp_path / "around", np.array([list(SHADES.values())])[..., None])
    textured(9, (70,) * 3, 12).save(folder / "photo.png")
    person = Person(serve(folder, study={"questions": ["safe"], "pairs_per_question": 1}).url)
    person.until("section")
    assert "one place, seen in each direction" in person.page
    person.until("trial")
    shown = [Image.open(io.BytesIO(person.browser.get(at).content)) for at in person.images]
    assert sorted(round(np.mean(each), -1) for each in shown) == [40, 70, 100, 160, 220]


def test_photos_alone_have_nothing_to_turn(serve):
    person = Person(serve().url)
    person.until("section")
    assert "direction" not in person.page
    person.until("trial")
    assert "to turn" not in person.page and "radio" not in person.page
