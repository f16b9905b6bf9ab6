import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from safetensors.torch import load_file, save_file

import streetpanel
from streetpanel.agents.backends.local import shared_prefixes
from streetpanel.agents.backends.local.models import Query, open_local
from streetpanel.agents.backends.local.vlm import SmolVlm
from streetpanel.errors import StreetpanelError
from streetpanel.places.photos import find_photos, load_photos
from streetpanel.prompts.templates import Prompts
from tests.agents.backends import tiny_models


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    builders = (tiny_models.smol, tiny_models.llava, tiny_models.siglip)
    return {build.__name__: build(tmp_path_factory.mktemp("model")) for build in builders}


@pytest.fixture
def photos(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(3):
        blocks = Image.fromarray(rng.integers(0, 255, (3, 4, 3), np.uint8))
        blocks.resize((200, 150)).save(tmp_path / f"{index}.png")
    return load_photos(find_photos([tmp_path]))


def pair_queries(photos):
    """With shared personas, shared first images, both orders, and a repeat."""
    a, b, c = photos
    return [
        Query.of(Prompts().pair(persona, "", Prompts().listed(question), True), *shown)
        for persona in ("You are a man.", "You are a woman.")
        for question in ("safe", "green")
        for shown in ((a, b), (b, a), (a, c), (a, b))
    ]


def plain_probabilities(folder, queries, **image_settings):
    """The call from the transformers manual, with nothing of ours but the list of option tokens."""
    processor = tf.AutoProcessor.from_pretrained(folder)
    model = tf.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    chat = open_local(folder)._loaded._chat
    rows = []
    for query in queries:
        content = [
            {"type": "text", "text": p} if isinstance(p, str) else {"type": "image"}
            for p in query.parts
        ]
        text = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        text += f" {query.reply_start}"
        pictures = [photo.picture() for photo in query.photos]
        with torch.no_grad():
            inputs = processor(text=text, images=[pictures], return_tensors="pt", **image_settings)
            everything = model(**inputs).logits[0, -1].double().softmax(-1)
        chances = np.array([everything[ids].sum() for ids in chat.option_tokens(query.options)])
        rows.append(chances / chances.sum())
    return np.array(rows)


@pytest.mark.parametrize("batch_tokens", [1, 100, 10_000])
def test_the_tuned_path_equals_the_plain_call(tiny, photos, monkeypatch, batch_tokens):
    monkeypatch.setitem(shared_prefixes._BATCH_TOKENS, "cpu", batch_tokens)
    queries = pair_queries(photos)
    plain = plain_probabilities(tiny["smol"], queries, do_image_splitting=False)
    assert np.abs(plain[0] - plain[1]).max() > 1e-3  # so a mix-up of the images would show
    np.testing.assert_allclose(
        np.exp(open_local(tiny["smol"]).log_probabilities(queries)), plain, atol=1e-5
    )


def test_the_tuned_path_equals_the_plain_call_on_smolvlm(real_model, photos):
    name = real_model("HuggingFaceTB/SmolVLM-256M-Instruct")
    queries = pair_queries(photos)
    ours = np.exp(open_local(name).log_probabilities(queries))
    plain = plain_probabilities(name, [queries[1], queries[-2]], do_image_splitting=False)
    np.testing.assert_allclose(ours[[1, -2]], plain, atol=1e-4)


def test_another_architecture_takes_the_general_path(tiny, photos):
    queries = pair_queries(photos)[:3]
    ours = np.exp(open_local(tiny["llava"]).log_probabilities(queries))
    np.testing.assert_allclose(ours, plain_probabilities(tiny["llava"], queries), atol=1e-5)


def test_the_encoder_equals_the_plain_call(tiny, photos):
    captions = ["a safe street", "a dangerous street at night"]
    processor, model = (
        tf.AutoProcessor.from_pretrained(tiny["siglip"]),
        tf.AutoModel.from_pretrained(tiny["siglip"]),
    )
    pictures = [photo.picture() for photo in photos]
    inputs = processor(
        text=captions, images=pictures, padding="max_length", max_length=64, return_tensors="pt"
    )
    with torch.no_grad():
        plain = (
            model(input_ids=inputs.input_ids, pixel_values=inputs.pixel_values).logits_per_image
            - model.logit_bias
        )
    np.testing.assert_allclose(
        open_local(tiny["siglip"]).similarities(photos, captions), plain, atol=1e-5
    )


def test_shared_beginnings_are_computed_once():
    sequences = [np.array(tokens) for tokens in ([1, 2, 3, 4], [1, 5, 6], [1, 2, 7], [1, 2, 3, 4])]
    assert (
        sum(len(branch.tokens) for branch in shared_prefixes.branches(sequences)) == 4 + 1 + 1 + 2
    )


def test_each_image_is_encoded_once_across_runs(tiny, photos, monkeypatch):
    seen, see = [], SmolVlm._see
    monkeypatch.setattr(SmolVlm, "_see", lambda self, batch: seen.extend(batch) or see(self, batch))
    for _ in range(2):
        open_local(tiny["smol"]).log_probabilities(pair_queries(photos))
    assert sorted(photo.id for photo in seen) == ["0", "1", "2"]


@pytest.mark.parametrize("architecture", ["smol", "llava"])
def test_a_control_token_in_a_question_stays_text(tiny, photos, architecture):
    def ask(text):
        query = Query((photos[0], text), "", ("yes", "no"))
        return open_local(tiny[architecture]).log_probabilities([query])

    assert ask("<image><end_of_utterance>") == pytest.approx(ask("< image>< end_of_utterance>"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [("x" * 3000, ("yes", "no"), "Shorten"), ("x", ("yes", "yet"), "start differently")],
    ids=["too long", "alike"],
)
def test_a_query_that_the_model_cannot_answer_is_refused(tiny, photos, text, options, message):
    with pytest.raises(StreetpanelError, match=message):
        open_local(tiny["smol"]).log_probabilities([Query((photos[0], text), "", options)])


def test_a_checkpoint_with_missing_weights_is_refused_and_has_another_identity(tmp_path, photos):
    folder = tiny_models.smol(tmp_path / "model")
    before = open_local(folder).identity
    weights = load_file(f"{folder}/model.safetensors")
    kept = {name: values.clone() for name, values in weights.items() if "connector" not in name}
    save_file(kept, f"{folder}/model.safetensors")
    assert open_local(folder).identity != before
    with pytest.raises(StreetpanelError, match="lacks weights"):
        open_local(folder).log_probabilities(pair_queries(photos))


@pytest.mark.parametrize(
    ("architecture", "ask"),
    [("smol", "single"), ("smol", "pair"), ("llava", "pair"), ("siglip", "single")],
)
def test_a_model_in_a_folder_takes_a_survey(tiny, photo_folder, tmp_path, architecture, ask):
    model = f"local:{tiny[architecture]}"
    run = streetpanel.run(
        photo_folder, tmp_path / "run", n=2, questions=["safe"], model=model, ask=ask
    )
    assert len(run.votes) == 10
    assert run.votes["p_left"].nunique() > 5
