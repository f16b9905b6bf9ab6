import numpy as np
import pytest
from PIL import Image

import streetpanel
from streetpanel.agents.backends.local.models import DEFAULT_SCENE_MODELS
from streetpanel.datasets.elements import count_columns, read_elements, share_columns
from tests.places.spheres import xmp

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

LABELS = {"id2label": {0: "sky", 1: "car, auto", 2: "N/A"}}
SIZE = {"size": {"height": 64, "width": 64}}


def resnet(**more):
    return transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[1, 2, 3, 4], **more
    )


def saved(folder, model, head, favourite, processor):
    """A model that always names the class `favourite`."""
    with torch.no_grad():
        head.weight.zero_()
        head.bias.zero_()[favourite] = 20
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def semantic(tmp_path_factory):
    config = transformers.UperNetConfig(
        backbone_config=resnet(), hidden_size=8, use_auxiliary_head=False, **LABELS
    )
    model = transformers.UperNetForSemanticSegmentation(config)
    processor = transformers.SegformerImageProcessorPil(**SIZE)
    return saved(tmp_path_factory.mktemp("m"), model, model.decode_head.classifier, 0, processor)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.DetrConfig(
        backbone_config=resnet(), d_model=16, num_queries=3, **sizes, **LABELS
    )
    model = transformers.DetrForObjectDetection(config)
    processor = transformers.DetrImageProcessorPil(**SIZE)
    return saved(tmp_path_factory.mktemp("m"), model, model.class_labels_classifier, 1, processor)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.new("RGB", (60, 40), "red").save(folder / "a.jpg")
    (folder / "bad.jpg").write_text("no photo")
    Image.new("RGB", (30, 50), "blue").save(folder / "c.png")
    return folder


def test_shares_of_one_model_and_counts_of_another(photos, semantic, detector, tmp_path, capsys):
    table = streetpanel.elements(photos, tmp_path / "e.csv", scene_model=[semantic, detector])
    assert table.drop(columns="model").to_dict("list") == {
        "image": ["a", "c"],
        "sky": [1, 1],
        "car": [0, 0],
        "sky_count": [0, 0],
        "car_count": [3, 3],
        "visual_complexity": [0, 0],
    }
    assert "bad.jpg: not an image" in capsys.readouterr().err
    assert "car_count" in count_columns(read_elements(tmp_path / "e.csv"))
    assert streetpanel.elements(photos, scene_model=[semantic, detector]).equals(table)
    assert "Loading" not in capsys.readouterr().err
    with pytest.raises(streetpanel.StreetpanelError, match="an earlier --scene-model gives"):
        streetpanel.elements(photos, scene_model=[semantic, semantic])


def test_a_panorama_has_its_views_mean_shares_and_total_counts(photos, semantic, detector):
    Image.new("RGB", (256, 128), "red").save(photos / "b.jpg", xmp=xmp())
    table = streetpanel.elements(photos, scene_model=[semantic, detector])
    assert table["sky"].tolist() == [1, 1, 1] and table["car_count"].tolist() == [3, 12, 3]


@pytest.mark.parametrize(("task", "cars"), [("panoptic", 1), ("instance", 1), ("semantic", None)])
def test_a_universal_model_does_the_task_in_its_name(photos, tmp_path, task, cars):
    torch.manual_seed(0)
    sizes = dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32)
    config = transformers.Mask2FormerConfig(
        backbone_config=resnet(),
        encoder_layers=1,
        decoder_layers=2,
        num_queries=1,
        **sizes,
        **LABELS,
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    with torch.no_grad():  # one mask that covers everything
        for layer in (
            model.model.pixel_level_module.decoder.mask_projection,
            model.model.transformer_module.decoder.mask_predictor.mask_embedder.layers[-1].layers[
                0
            ],
        ):
            layer.weight.zero_()
            layer.bias.fill_(1)
    processor = transformers.Mask2FormerImageProcessorPil(**SIZE)
    folder = saved(tmp_path / f"tiny-{task}", model, model.class_predictor, 1, processor)
    first = streetpanel.elements(photos, scene_model=folder).iloc[0]
    assert (first["sky"], first["car"], first.get("car_count")) == (0, 1, cars)


def test_a_missing_default_model_names_the_way_round(photos, detector, tmp_path, monkeypatch):
    monkeypatch.setitem(DEFAULT_SCENE_MODELS, "shares", str(tmp_path))
    monkeypatch.setitem(DEFAULT_SCENE_MODELS, "counts", detector)
    with pytest.raises(streetpanel.StreetpanelError, match="default model for shares") as refusal:
        streetpanel.elements(photos)
    assert f"For counts alone, give --scene-model {detector}" in str(refusal.value)


def test_a_classifier_is_refused(photos, tmp_path):
    transformers.ResNetForImageClassification(resnet()).save_pretrained(tmp_path / "m")
    with pytest.raises(streetpanel.StreetpanelError, match="neither a segmentation model"):
        streetpanel.elements(photos, scene_model=str(tmp_path / "m"))


def test_a_table_gains_its_complexity(tmp_path):
    (source := tmp_path / "t.csv").write_text("id,sky,road\na,50,50\nb,100,0\n")
    table = streetpanel.elements(source)
    assert table["visual_complexity"].tolist() == pytest.approx([np.log(2), 0], abs=1e-6)
    assert share_columns(read_elements(table)) == ["sky", "road"]
    with pytest.raises(streetpanel.StreetpanelError, match="also an input"):
        streetpanel.elements(source, source)


@pytest.mark.slow
def test_detr_counts_three_walkers_without_timm(specs_folder, real_model):
    photo = specs_folder / "svi/Amsterdam/037b7755-42d3-4f5d-9101-c6d61135c27e.jpeg"
    found = streetpanel.elements(photo, scene_model=real_model("facebook/detr-resnet-50")).iloc[0]
    assert (found["person_count"], found["car_count"]) == (3, 0)


def test_a_device_that_refuses_an_operation_gives_way_to_the_cpu(
    semantic, photos, monkeypatch, capsys
):
    pool = torch.nn.functional.adaptive_avg_pool2d

    def as_on_mps(features, size):
        if features.device.type != "cpu":
            raise RuntimeError("Adaptive pool MPS: input sizes must be divisible by output sizes.")
        return pool(features, size)

    monkeypatch.setenv("STREETPANEL_DEVICE", "meta")  # any device but the CPU
    monkeypatch.setattr(torch.nn.functional, "adaptive_avg_pool2d", as_on_mps)
    table = streetpanel.elements(photos, scene_model=semantic)
    assert table["sky"].tolist() == [1, 1]
    assert capsys.readouterr().err.count("Adaptive pool MPS") == 1
