import asyncio
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.scripted.remote import WIRINGS, reached
from tests.scripted.server import ScriptedServer
from tests.scripted.videos import card
from tests.scripted.windows import frame
from videoevolve.core.errors import BrokenIndex, InputError, ModelRejected
from videoevolve.engines.hub import model_folder
from videoevolve.services.embedding.service import EmbeddingService
from videoevolve.settings import EmbeddingSettings

DEFAULTS = EmbeddingSettings()
CLOSE = 0.999
"""The least cosine between a vector and the same one computed in float32, since ours may be in bfloat16."""


@pytest.fixture(scope="module")
def real():
    return EmbeddingService(DEFAULTS)


@pytest.fixture(params=WIRINGS)
async def embedding(request, real):
    async with reached("embedding", real, request.param) as port:
        yield port


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "door"]
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(folder)
    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 16}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **shape))
    for parameter in model.parameters():  # as they start, biases and norms would hide a mix-up
        parameter.data.normal_(std=0.5)
    model.save_pretrained(folder)
    return folder


def with_pooling(source, folder, pooling, *more_modules):
    shutil.copytree(source, folder)
    modules = [{"type": f"sentence_transformers.models.{name}", "path": name} for name in ("Pooling", *more_modules)]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "Pooling").mkdir()
    (folder / "Pooling/config.json").write_text(json.dumps(pooling))
    return str(folder)


async def test_meaning_is_found_across_languages(embedding):
    model = (await embedding.describe()).text
    notes = ("Der Zug hat Verspätung.", "Кошка спит на диване.", "明日は雨が降ります。", "الطبيب يفحص المريض")
    documents = await embedding.embed_documents(model, notes)
    queries = await embedding.embed_queries(model, ("late train", "a sleeping cat", "rainy weather", "a doctor"))
    assert (queries @ documents.T).argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert documents.dtype == np.float32 and np.allclose(np.linalg.norm(documents, axis=1), 1, atol=1e-5)
    assert len(await embedding.embed_documents(model, ())) == 0


async def test_pictures_and_captions_share_a_space(embedding):
    model = (await embedding.describe()).image
    jpegs = (frame(card("", background=(220, 0, 0)), 0).jpeg, frame(card("EXIT"), 0).jpeg)
    pictures = await embedding.embed_images(model, jpegs)
    captions = await embedding.embed_captions(model, ("A Plain Red Background", "a sign that says exit"))
    similar = captions @ pictures.T
    assert similar.argmax(axis=1).tolist() == [0, 1] and similar.diagonal().min() > 0.1
    with pytest.raises(InputError):
        await embedding.embed_images(model, (b"no picture",))


async def test_a_model_that_is_not_configured_is_never_fetched_or_read_as_a_path(embedding, tiny_bert):
    for name in ("nobody/no-such-model", str(tiny_bert), "../up", ""):
        with pytest.raises(BrokenIndex):
            await embedding.embed_queries(name, ("door",))


async def test_an_older_indexs_model_is_used_where_it_is_on_disk():
    service = EmbeddingService(EmbeddingSettings(model="newer", url="http://127.0.0.1:9"))
    assert (await service.embed_queries(DEFAULTS.model, ("door",))).shape == (1, 384)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(0)),
    ],
)
async def test_pooling_follows_the_config_whatever_shares_the_batch(tiny_bert, tmp_path, pooling, pool):
    import torch
    import transformers

    name = with_pooling(tiny_bert, tmp_path / "model", pooling)
    service = EmbeddingService(EmbeddingSettings(model=name))
    texts = ("red door", "door " * 100, "")
    (found,), *_ = await asyncio.gather(*(service.embed_documents(name, (text,)) for text in texts))
    states = transformers.BertModel.from_pretrained(tiny_bert)(torch.tensor([[2, 5, 6, 3]])).last_hidden_state
    expected = pool(states[0].detach().numpy())
    assert found @ expected / np.linalg.norm(expected) > CLOSE


def unit(vectors):
    vectors = vectors.detach().float().cpu().numpy()
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


async def test_siglip_gives_the_vectors_that_transformers_gives(real):
    import transformers

    name = DEFAULTS.image_model
    model = transformers.SiglipModel.from_pretrained(model_folder(name))
    processor = transformers.AutoProcessor.from_pretrained(model_folder(name))
    texts = ("a red  door\n", "明日は雨 🙂", "word " * 99, "", "<end_of_turn> and <eos> are text")
    ids = processor.tokenizer(texts, padding="max_length", truncation=True, max_length=64, split_special_tokens=True)
    expected = unit(model.text_model(ids.convert_to_tensors("pt")["input_ids"]).pooler_output)
    assert (await real.embed_captions(name, texts) * expected).sum(1).min() > CLOSE
    jpegs = (frame(card("EXIT"), 0).jpeg, frame(card("42", background=(0, 90, 200)), 0).jpeg)
    pixels = processor.image_processor([Image.open(io.BytesIO(jpeg)) for jpeg in jpegs], return_tensors="pt")
    expected = unit(model.vision_model(**pixels).pooler_output)
    assert (await real.embed_images(name, jpegs) * expected).sum(1).min() > 0.99  # this may be bfloat16


@pytest.mark.parametrize(
    "recipe", [{}, {"resample": 2, "image_mean": [0.1, 0.4, 0.9], "rescale_factor": 0.01}, {"do_normalize": False}]
)
async def test_a_siglip_as_transformers_saves_it_gets_its_own_preprocessing(tiny_bert, tmp_path, recipe):
    import transformers

    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(text_config=shape, vision_config=shape | {"image_size": 32, "patch_size": 8})
    model = transformers.SiglipModel(config).eval()
    model.save_pretrained(tmp_path, max_shard_size="4KB")
    pictures = transformers.SiglipImageProcessor(size={"height": 32, "width": 32}, **recipe)
    transformers.SiglipProcessor(pictures, transformers.AutoTokenizer.from_pretrained(tiny_bert)).save_pretrained(
        tmp_path
    )
    jpeg = frame(card("EXIT", background=(0, 90, 200)), 0).jpeg

    found = await EmbeddingService(EmbeddingSettings(image_model=str(tmp_path))).embed_images(str(tmp_path), (jpeg,))
    pixels = pictures(Image.open(io.BytesIO(jpeg)), return_tensors="pt")
    assert (found * unit(model.vision_model(**pixels).pooler_output)).sum() > CLOSE


async def test_other_weights_in_the_folder_are_left_alone(tiny_bert, tmp_path):
    from safetensors.numpy import load_file, save_file

    clean, name = str(tiny_bert), str(shutil.copytree(tiny_bert, tmp_path / "model"))
    expected = await EmbeddingService(EmbeddingSettings(model=clean)).embed_documents(clean, ("red door",))
    other = {key: -value for key, value in load_file(f"{name}/model.safetensors").items()}
    for stray in ("model.fp16", "model (1)", "model_old"):
        save_file(other, f"{name}/{stray}.safetensors")
    found = await EmbeddingService(EmbeddingSettings(model=name)).embed_documents(name, ("red door",))
    assert np.array_equal(found, expected)


async def test_an_architecture_other_than_bert_runs(tiny_bert, tmp_path):
    import torch
    import transformers

    name = str(shutil.copytree(tiny_bert, tmp_path / "model"))
    model = transformers.DistilBertModel(transformers.DistilBertConfig(vocab_size=7, dim=8, n_layers=1, n_heads=1))
    model.eval().save_pretrained(name)
    found = await EmbeddingService(EmbeddingSettings(model=name)).embed_documents(name, ("red door",))
    assert (found * unit(model(torch.tensor([[2, 5, 6, 3]])).last_hidden_state.mean(1))).sum() > CLOSE


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"cut short")])
async def test_missing_or_damaged_weights_are_named(tiny_bert, tmp_path, damage):
    name = str(shutil.copytree(tiny_bert, tmp_path / "model"))
    damage(tmp_path / "model/model.safetensors")
    with pytest.raises(ModelRejected, match="could not be loaded"):
        await EmbeddingService(EmbeddingSettings(model=name)).embed_documents(name, ("door",))


async def test_a_model_that_would_give_wrong_vectors_is_refused(tiny_bert, tmp_path):
    name = with_pooling(tiny_bert, tmp_path / "model", {"pooling_mode_cls_token": True}, "Dense")
    service = EmbeddingService(EmbeddingSettings(model=name, image_model=name))
    with pytest.raises(ModelRejected, match="plain pooling"):
        await service.embed_documents(name, ("door",))
    with pytest.raises(ModelRejected, match="SigLIP"):
        await service.embed_captions(name, ("door",))


async def test_an_endpoint_gets_batches_prefixed_queries_and_nothing_twice():
    with ScriptedServer(key="secret") as server:
        settings = EmbeddingSettings(model="scripted", url=server.url, api_key="secret", query_prefix="Query: ")
        service = EmbeddingService(settings)
        texts = ("", *(f"note {number}" for number in range(69)))
        vectors = await service.embed_documents("scripted", texts)
        assert np.array_equal(await service.embed_documents("scripted", texts[::-1]), vectors[::-1])
        await service.embed_queries("scripted", ("door", "door"))
        inputs = [request.body["input"] for request in server.requests]
        assert sorted(map(len, inputs)) == [1, 6, 32, 32] and inputs[-1] == ["Query: door"]
        server.embed = lambda text: "not a vector"
        with pytest.raises(ModelRejected):
            await service.embed_queries("scripted", ("new",))
        await service.close()
