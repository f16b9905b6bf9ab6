import io

import httpx
from PIL import Image

import streetpanel
from tests.web.people import Person, filled_in, stored_answers


def test_an_id_lets_nobody_answer_or_read_as_its_owner(serve):
    serving = serve()
    link = serving.url + "?PROLIFIC_PID=ada"
    early = Person(link)
    ada = Person(link).until("trial")
    assert early.send() == 403
    other = Person(link)
    assert other.reply.status_code == 403
    assert other.send(filled_in(ada.page)) == 403
    assert other.browser.get(ada.images[0]).status_code == 404
    assert not stored_answers(serving.folder)

    ada.until("finished")
    assert 'id="code"' in ada.page and 'id="code"' not in other.reload().page


def test_a_participant_has_only_their_own_trials(serve):
    serving = serve()
    ada, ben = (Person(f"{serving.url}?pid={name}").until("trial") for name in ("ada", "ben"))
    own = filled_in(ben.page)
    assert ben.browser.get(ada.images[0]).status_code == 404
    assert ben.send(own, trial=filled_in(ada.page)["trial"]) == 403
    assert ben.send(own, token="") == 403  # as a form on another site would send
    ben.url = ada.url
    assert ben.reload().reply.status_code == ben.send(own) == 403
    assert not stored_answers(serving.folder)


def test_people_and_surveys_can_share_a_browser(serve):
    first, second = serve(), serve(out="second")
    person = Person(first.url + "?id=1").until("finished")
    for person.url in (first.url + "?id=2", second.url):
        assert person.reload().screen == "consent"
        person.until("trial")
    for person.url, screen in ((first.url + "?id=1", "finished"), (first.url, "trial")):
        assert person.reload().screen == screen


def test_no_secret_or_address_is_kept(serve, capfd):
    serving = serve()
    person = Person(serving.url)
    cookie = person.reply.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert "default-src 'none'" in person.reply.headers["content-security-policy"]
    capfd.readouterr()
    person.browser.headers["X-Forwarded-For"] = "203.0.113.7"
    person.until("finished").browser.get(serving.progress_url)
    kept = b"".join(path.read_bytes() for path in serving.folder.iterdir())
    kept += "".join(capfd.readouterr()).encode()
    token = httpx.URL(serving.progress_url).params["token"]
    for private in (*person.browser.cookies.values(), token, "127.0.0.1", "203.0.113.7"):
        assert private.encode() not in kept


def test_progress_and_files_need_the_token(serve):
    serving = serve(about=[])
    get = Person(serving.url).until("finished").browser.get
    for query in ("", "?token=", "?token=é", "?file=votes.csv"):
        assert get(f"{serving.url}progress{query}").status_code == 403
    assert "<dt>Finished</dt><dd>1</dd>" in get(serving.progress_url).text
    assert get(serving.progress_url + "&file=votes.csv").text.count("person-1") == 2
    assert get(serving.progress_url + "&file=run.db").status_code == 404


def test_images_tell_nothing_but_their_picture(serve, tmp_path):
    (folder := tmp_path / "Lagos").mkdir()
    exif = Image.Exif()
    exif[0x010E] = "Lagos"
    for number in range(2):
        Image.new("RGB", (64, 48), 200 * number).save(folder / f"Lagos{number}.jpg", exif=exif)
    check = {"text": "Which place has red?", "correct": folder / "Lagos1.jpg"}
    study = {"questions": ["safe"], "checks": [check | {"wrong": folder / "Lagos0.jpg"}]}
    url, addresses = serve(folder, study=study).url, []
    for person in (Person(url).until("trial"), Person(url).until("trial")):
        while person.screen == "trial":
            assert not any(word in person.page for word in ("Lagos", "check", "correct"))
            for address in person.images:
                addresses.append(address.path.split("/")[-1])
                jpeg = person.browser.get(address).content
                assert b"Lagos" not in jpeg and not Image.open(io.BytesIO(jpeg)).getexif()
            person.send()
    assert len(set(addresses)) == 8


def test_size_and_rate_are_limited(serve):
    serving = serve(arrivals_per_minute=2)
    people = [Person(serving.url) for _ in range(3)]
    assert [person.send() for person in people] == [200, 200, 429]
    assert people[0].send(city="x" * 140_000) == 413
    assert streetpanel.status(serving.folder)["consented"][0] == 2
