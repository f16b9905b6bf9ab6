import numpy as np
import pytest

from streetpanel.agents.backends.local.sentences import LocalSentenceModel

tf = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from tests.agents.backends.tiny_models import TEXT, save, tokenizer

    words = tokenizer()
    config = tf.BertConfig(**TEXT, vocab_size=len(words))
    return save(tmp_path_factory.mktemp("bert"), tf.BertModel, config, words)


def test_a_text_has_the_same_unit_row_in_any_company(folder):
    model = LocalSentenceModel(folder)
    rows = model.embed(["safe", "a much longer text " * 100, "green"])
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(rows[[2, 0]], model.embed(["green", "safe"]), atol=1e-5)
    assert not np.allclose(rows[0], rows[2], atol=1e-3)


def test_texts_that_were_read_before_load_no_model(folder, capsys):
    first = LocalSentenceModel(folder).embed(["safe"])
    assert "Loading" in capsys.readouterr().err
    np.testing.assert_array_equal(LocalSentenceModel(folder).embed(["safe"]), first)
    assert "Loading" not in capsys.readouterr().err
