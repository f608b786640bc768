"""Pooling, preprocessing, the cache and what is refused."""

import importlib.util
import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
import torch
from huggingface_hub.errors import GatedRepoError
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from tiny_encoders import SIZES, image_model, messages, photos, sound_model, text_model, tone

from benchmark import InputError
from benchmark.data.encoders import arithmetic, networks, tfidf
from benchmark.data.encoders.encode import DEFAULTS, choose_encoder, encode
from benchmark.data.encoders.sound import read_sound
from benchmark.data.intake import Encoder

pytestmark = pytest.mark.xdist_group("encoders")  # transformers is slow to import
SEGFORMER = {
    "num_encoder_blocks": 1, "depths": [1], "sr_ratios": [1], "hidden_sizes": [8],
    "patch_sizes": [3], "strides": [2], "num_attention_heads": [1], "mlp_ratios": [1],
}  # fmt: skip


def vectors(model, kind, inputs, precision="fp32"):
    return encode(choose_encoder(model, kind, precision=precision), inputs, "cpu")


def as_released(model, kind, inputs):
    """The vectors for a model that was stored before encoders had a version."""
    stored = choose_encoder(model, kind).model_dump(include={"name", "kind", "revision"})
    return encode(Encoder(**stored), inputs, "cpu")


@pytest.fixture
def no_bf16(monkeypatch):
    monkeypatch.setattr(arithmetic, "has_bf16", lambda device: False)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (None, lambda states: states.mean(0)),
        ("pooling_mode_cls_token", lambda states: states[0] / states[0].norm()),
        ("pooling_mode_max_tokens", lambda states: states.amax(0) / states.amax(0).norm()),
    ],
)
def test_a_text_is_pooled_as_its_model_says_whatever_its_batch(pooling, pool):
    from transformers import AutoModel, AutoTokenizer

    folder, texts = text_model(pooling=pooling, normalise=True), ["cash", "", "goal team " * 40]
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    alone = [tokenizer(t, truncation=True, max_length=12, return_tensors="pt") for t in texts]
    expected = [pool(model(**tokens).last_hidden_state[0].detach()) for tokens in alone]
    np.testing.assert_allclose(vectors(folder, "text", texts), np.stack(expected), atol=1e-5)


def test_an_untrained_pooler_is_passed_over_and_a_photo_is_upright():
    from transformers import AutoImageProcessor, ViTForImageClassification

    folder, photo = image_model(), Image.open(Path(photos(each=1), "red/0.png"))
    (exif := Image.Exif())[0x0112] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    pixels = AutoImageProcessor.from_pretrained(folder)(photo, return_tensors="pt")
    expected = (
        ViTForImageClassification.from_pretrained(folder).vit(**pixels).last_hidden_state[0, 0]
    )
    inputs = [Path(photo.filename), Path("turned.png"), np.asarray(photo).transpose(2, 0, 1)]
    for found in vectors(folder, "images", inputs):
        np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


@pytest.mark.parametrize(("ending", "rate"), [("wav", 8000), ("flac", 44100), ("WAV", 16000)])
def test_a_recording_is_mixed_down_and_resampled(ending, rate):
    soundfile.write(f"a.{ending}", np.outer(tone(440, rate), [1.5, 0.5]), rate)
    clip, seconds = read_sound(Path(f"a.{ending}"), 16000)
    np.testing.assert_allclose(clip[200:-200], tone(440, 16000)[200:-200], atol=2e-3)
    assert seconds == pytest.approx(0.4)


def test_whispers_padding_is_left_out_and_a_long_recording_is_noted(caplog):
    from transformers import AutoFeatureExtractor, WhisperModel

    folder, clip = sound_model(), tone(440, 16000)
    soundfile.write("a.wav", clip, 16000, "FLOAT")
    soundfile.write("long.wav", tone(100, 1000, 31), 1000)
    features = AutoFeatureExtractor.from_pretrained(folder)(
        clip, sampling_rate=16000, return_tensors="pt"
    )
    frames = WhisperModel.from_pretrained(folder).encoder(**features).last_hidden_state[0].detach()
    found = vectors(folder, "sound", [Path("a.wav"), Path("long.wav")])
    np.testing.assert_allclose(found[0], frames[:20].mean(0), atol=1e-4)
    assert "1 of 2" in caplog.text and "long.wav" in caplog.text


def test_tfidf_is_scikit_learns_and_is_fitted_to_the_training_texts():
    texts = messages().text.tolist()
    encoder = choose_encoder("TF-IDF", "text", texts[:40])
    fitted = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(texts[:40])
    np.testing.assert_allclose(encode(encoder, texts), fitted.transform(texts).toarray(), atol=1e-6)


def test_an_interrupted_encoding_resumes_and_only_new_content_is_encoded(monkeypatch):
    folder, files = image_model(), sorted(Path(photos()).glob("*/*"))
    batches, call = [], networks.Network.__call__

    def counted(self, inputs, precision):
        batches.append(len(inputs))
        if len(batches) == 2:
            raise KeyboardInterrupt
        return call(self, inputs, precision)

    monkeypatch.setattr(networks.Network, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        vectors(folder, "images", files)
    first = vectors(folder, "images", files)
    assert batches == [16, 8, 8]

    files[0].write_bytes(files[-1].read_bytes())
    Image.new("RGB", (9, 9)).save(files[1])
    again = vectors(folder, "images", files)
    assert batches[3:] == [1] and np.array_equal(again[0], first[-1])


def test_another_revision_has_its_own_vectors_and_is_refused_for_a_stored_model():
    encoder = choose_encoder(text_model(), "text")
    before = encode(encoder, ["cash bank"])
    text_model(pooling="pooling_mode_cls_token")
    assert not np.allclose(vectors("bert", "text", ["cash bank"]), before)
    with pytest.raises(InputError, match="has changed since"):
        encode(encoder, ["goal"])


def test_a_damaged_cache_is_passed_over(caplog, tmp_path):
    before = vectors(text_model(), "text", ["cash"])
    (kept,) = tmp_path.glob("cache/**/*.sqlite")
    kept.write_bytes(b"x" * 5000)
    assert np.array_equal(vectors("bert", "text", ["cash"]), before) and str(kept) in caplog.text


def test_the_precision_is_the_one_asked_for_or_stored_whatever_the_hardware(monkeypatch):
    model, texts = text_model(), ["cash bank"]
    exact, rounded = (vectors(model, "text", texts, precision) for precision in ("fp32", "bf16"))
    assert 5e-6 < np.abs(rounded - exact).max() < 0.05
    for has_bf16, then in ((True, rounded), (False, exact)):
        monkeypatch.setattr(arithmetic, "has_bf16", lambda device, has=has_bf16: has)
        monkeypatch.setenv("XDG_CACHE_HOME", str(Path(f"cache-{has_bf16}").resolve()))
        assert np.array_equal(vectors(model, "text", texts), exact)
        assert np.array_equal(vectors(model, "text", texts, "bf16"), rounded)
        assert np.array_equal(as_released(model, "text", texts), then)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_float32_on_a_gpu_is_ieee_while_an_encoder_computes():
    operations = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    before = [operation.fp32_precision for operation in operations]
    with arithmetic.computing_in("fp32", "cuda"):
        assert [operation.fp32_precision for operation in operations] == ["ieee", "ieee"]
    assert [operation.fp32_precision for operation in operations] == before != ["ieee", "ieee"]


def test_sound_stays_in_float32():
    assert choose_encoder(sound_model(), "sound", precision="bf16").precision == "fp32"


@pytest.mark.parametrize("include_prompt", [True, False])
def test_a_text_gets_its_models_prompt_and_lower_case(include_prompt, no_bf16):
    from transformers import AutoModel, AutoTokenizer

    folder = Path(text_model(pooling="pooling_mode_mean_tokens", cased=True))
    pooling = {"pooling_mode": "mean", "include_prompt": include_prompt}
    prompts = {"prompts": {"a": "goal ", "b": "Loan coin "}, "default_prompt_name": "b"}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    (folder / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def states(text):
        return model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].detach()

    expected = states("loan coin cash bank")[0 if include_prompt else 3 :].mean(0)
    np.testing.assert_allclose(vectors("bert", "text", ["CASH bank"])[0], expected, atol=1e-5)
    then = as_released("bert", "text", ["CASH bank"])[0]
    np.testing.assert_allclose(then, states("CASH bank").mean(0), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("intfloat/multilingual-e5-base", "query: "),
        ("/hub/models--intfloat--e5-small-v2/snapshots/ffb93f", "query: "),
        ("/models/my_E5", "query: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("/e5/phase5", ""),
    ],
)
def test_e5_is_known_by_its_name(name, prompt):
    assert networks.prompt_of(name, Path()) == prompt


@pytest.mark.parametrize(
    ("kind", "sizes", "pool"),
    [
        ("ViTMAE", SIZES | {"image_size": 8, "patch_size": 2}, lambda states: states[:, 0]),
        ("IJepa", SIZES | {"image_size": 8, "patch_size": 2}, lambda states: states.mean(1)),
        ("Segformer", SEGFORMER, lambda states: states.mean((2, 3))),
    ],
)
def test_an_image_model_without_a_pooler_gives_a_vector_of_the_whole_image(
    kind, sizes, pool, no_bf16
):
    import transformers

    config = getattr(transformers, f"{kind}Config")(initializer_range=0.5, **sizes)
    model = getattr(transformers, f"{kind}Model")(config).eval()
    processor = transformers.ViTImageProcessor(size={"height": 8, "width": 8})
    model.save_pretrained("model"), processor.save_pretrained("model")
    images = np.random.RandomState(0).randint(256, size=(2, 3, 8, 8), dtype=np.uint8)
    model.config.mask_ratio = 0.0
    states = model(**processor(list(images), return_tensors="pt")).last_hidden_state.detach()
    np.testing.assert_allclose(vectors("model", "images", images), pool(states), atol=1e-4)
    if kind == "IJepa":
        np.testing.assert_allclose(as_released("model", "images", images), states[:, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("pooled", "cause"),
    [
        (lambda *_: torch.rand(1, 4), "another vector"),
        (lambda *_: torch.ones(1, 4, 4), "not a vector"),
    ],
)
def test_a_model_that_gives_no_steady_vector_is_refused(pooled, cause, monkeypatch):
    monkeypatch.setattr(networks.TextNetwork, "pooled", pooled)
    with pytest.raises(InputError, match=cause):
        vectors(text_model(), "text", ["cash"])


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_a_spectrogram_transformer_gives_its_pooled_output_and_counts_what_it_cuts(caplog):
    from transformers import ASTConfig, ASTFeatureExtractor, ASTModel

    sizes = {"max_length": 48, "num_mel_bins": 16}
    model, extractor = ASTModel(ASTConfig(**sizes, **SIZES)).eval(), ASTFeatureExtractor(**sizes)
    model.save_pretrained("ast"), extractor.save_pretrained("ast")
    files, clip = [Path("short.wav"), Path("long.wav")], tone(440, 16000)
    soundfile.write(files[0], clip, 16000, "FLOAT")
    soundfile.write(files[1], tone(440, 16000, 0.6), 16000)
    with torch.no_grad():
        output = model(**extractor(clip, sampling_rate=16000, return_tensors="pt"))
    np.testing.assert_allclose(vectors("ast", "sound", files)[:1], output.pooler_output, atol=1e-4)
    assert "0.495 seconds: 1 of 2" in caplog.text and "long.wav" in caplog.text
    then = as_released("ast", "sound", files)[:1]
    np.testing.assert_allclose(then, output.last_hidden_state.mean(1), atol=1e-4)


def test_tfidf_breaks_ties_by_the_alphabet(monkeypatch):
    monkeypatch.setattr(tfidf, "MAX_WORDS", 50)
    words = [f"w{n:03}" for n in range(300)]
    assert list(tfidf.fit([" ".join(words)] * 2 + [words[-1]])) == [*words[:49], words[-1]]


def test_the_default_encoders_are_pinned():
    for kind, name in DEFAULTS.items():
        with (
            mock.patch("huggingface_hub.snapshot_download", side_effect=OSError),
            pytest.raises(InputError, match=rf"{name} --revision [0-9a-f]{{40}}"),
        ):
            choose_encoder(None, kind)


def edit_config(**changes):
    path = Path("bert/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def pickled():
    torch.save({}, "bert/pytorch_model.bin")
    Path("bert/model.safetensors").unlink()


def with_code():
    Path("bert/mine.py").write_text("open('ran', 'w')")
    edit_config(model_type="mine", auto_map={"AutoConfig": "mine.A", "AutoModel": "mine.B"})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (pickled, "no model.safetensors"),
        (with_code, "custom code"),
        (lambda: edit_config(num_hidden_layers=2), "no weights for encoder.layer.1"),
        (lambda: Path("bert/model.safetensors").write_bytes(b"cut"), "cannot use the encoder"),
        (lambda: text_model(pooling="pooling_mode_lasttoken"), "lasttoken, is not supported"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(damage, cause):
    text_model()
    damage()
    with pytest.raises(InputError, match=cause):
        vectors("bert", "text", ["cash"])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("model", "kind", "cause"),
    [
        (image_model, "text", "it takes images, and these inputs are text"),
        (lambda: "tfidf", "sound", "Give --encoder openai/whisper-tiny"),
        (lambda: "nobody/nothing", "text", "BENCH_OFFLINE is set.*hf download nobody/nothing"),
        (lambda: "./gone", "text", "folder ./gone is missing"),
    ],
)
def test_an_encoder_that_does_not_fit_is_refused(model, kind, cause):
    with pytest.raises(InputError, match=cause):
        vectors(model(), kind, ["cash"])


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install transformers, or give --encoder tfidf"):
        choose_encoder(None, "text")


def test_timm_and_soundfile_are_demanded_only_by_the_models_that_need_them(monkeypatch):
    text, images, sound = text_model(), image_model(), sound_model()
    find = importlib.util.find_spec
    lacking = ("timm", "soundfile")
    monkeypatch.setattr("importlib.util.find_spec", lambda n, *a: None if n in lacking else find(n))
    assert vectors(text, "text", ["cash"]).shape == (1, 16)
    assert vectors(images, "images", np.zeros((1, 3, 8, 8), np.uint8)).shape == (1, 16)
    with pytest.raises(InputError, match="pip install soundfile"):
        vectors(sound, "sound", [b"RIFF"])
    edit_config(pretrained_cfg={})
    with pytest.raises(InputError, match="pip install timm"):
        vectors(text, "text", ["cash"])


def test_a_gated_model_names_the_login(monkeypatch):
    def refuse(name, **options):
        raise GatedRepoError.__new__(GatedRepoError)  # its constructor wants an HTTP response

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(InputError, match=r"is gated.*hf auth login"):
        vectors("somebody/gated", "text", ["cash"])
