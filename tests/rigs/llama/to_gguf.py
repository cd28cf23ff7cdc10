"""Turns a SmolLM2 or SmolVLM into 8-bit GGUF files: to_gguf.py FOLDER OUT_FOLDER.

It writes model.gguf, and for a model that sees, eyes.gguf.
conda-forge's llama.cpp has no converter, and the project's own needs PyTorch.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gguf.constants import MODEL_ARCH, GGMLQuantizationType, TokenType
from gguf.gguf_writer import GGUFWriter
from gguf.quants import quantize
from gguf.tensor_mapping import get_tensor_name_map
from numpy.typing import NDArray

Weights = NDArray[np.float32]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def add_shape(out: GGUFWriter, config: Any) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(out: GGUFWriter, folder: Path, config: Any) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    ids |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    controls = {token["content"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]

    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types(
        [TokenType.CONTROL if it in controls else TokenType.NORMAL for it in tokens]
    )
    out.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(ids.get("<end_of_utterance>", config["eos_token_id"]))
    out.add_add_bos_token(False)
    out.add_chat_template(read_json(folder / "tokenizer_config.json")["chat_template"])


def tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = file.read()
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 can be read")
        start, end = entry["data_offsets"]
        # numpy has no bfloat16, which is the upper half of a float32.
        halves = np.frombuffer(data[start:end], "<u2").astype(np.uint32)
        yield name, (halves << 16).view(np.float32).reshape(entry["shape"])


def interleaved(weights: Weights, heads: int) -> Weights:
    """Transformers rotates a head's two halves; llama.cpp rotates neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def is_for_eyes(source: str) -> bool:
    return source.startswith(("model.vision_model.", "model.connector."))


def add_tensor(out: GGUFWriter, name: str | None, weights: Weights) -> None:
    if name is None:
        sys.exit("the model has a tensor that llama.cpp has no name for")
    if weights.ndim != 2 or "position_embd" in name:
        out.add_tensor(name, weights)
    else:
        kind = GGMLQuantizationType.Q8_0
        out.add_tensor(name, quantize(weights, kind), raw_dtype=kind)


def add_tensors(out: GGUFWriter, folder: Path, config: Any) -> None:
    names = get_tensor_name_map(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weights in tensors(folder / "model.safetensors"):
        if is_for_eyes(source):
            continue
        if ".q_proj." in source:
            weights = interleaved(weights, config["num_attention_heads"])
        elif ".k_proj." in source:
            weights = interleaved(weights, config["num_key_value_heads"])
        plain = source.replace("text_model.", "")
        add_tensor(out, names.get_name(plain, (".weight",)), weights)


def add_eyes(out: GGUFWriter, folder: Path, config: Any) -> None:
    vision = config["vision_config"]
    out.add_clip_has_vision_encoder(True)
    out.add_clip_projector_type("idefics3")
    out.add_vision_projection_dim(config["text_config"]["hidden_size"])
    out.add_vision_projector_scale_factor(config["scale_factor"])
    out.add_vision_image_size(vision["image_size"])
    # One tile, where the model's own settings would make up to 17.
    out.add_vision_preproc_image_size(vision["image_size"])
    out.add_vision_patch_size(vision["patch_size"])
    out.add_vision_embedding_length(vision["hidden_size"])
    out.add_vision_feed_forward_length(vision["intermediate_size"])
    out.add_vision_block_count(vision["num_hidden_layers"])
    out.add_vision_head_count(vision["num_attention_heads"])
    out.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    out.add_vision_image_mean([0.5] * 3)
    out.add_vision_image_std([0.5] * 3)
    out.add_vision_use_gelu(True)
    names = get_tensor_name_map(MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    for source, weights in tensors(folder / "model.safetensors"):
        if is_for_eyes(source):
            add_tensor(out, names.get_name(source, (".weight", ".bias")), weights)


def write(out: GGUFWriter) -> None:
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def main(folder: Path, out_folder: Path) -> None:
    config = read_json(folder / "config.json")
    text = config.get("text_config", config)
    model = GGUFWriter(out_folder / "model.gguf", "llama")
    add_shape(model, text)
    add_tokenizer(model, folder, text)
    add_tensors(model, folder, text)
    write(model)
    if "vision_config" in config:
        eyes = GGUFWriter(out_folder / "eyes.gguf", "clip")
        add_eyes(eyes, folder, config)
        write(eyes)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
