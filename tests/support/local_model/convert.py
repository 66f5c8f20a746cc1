"""Converts a downloaded SmolLM2 to an 8-bit GGUF, without PyTorch: `convert.py FOLDER`."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (it teaches NumPy the weights' bfloat16)
from safetensors import safe_open


def describe(writer, config):
    writer.add_name("SmolLM2-360M-Instruct")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def add_weights(writer, config, weights):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bit = gguf.GGMLQuantizationType.Q8_0
    for key in weights.keys():  # noqa: SIM118  (it is no dict)
        tensor = weights.get_tensor(key).astype("float32")
        if count := heads.get(key.split(".")[-2]):
            # The checkpoint rotates each head's two halves; llama.cpp rotates neighbouring pairs.
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        name = names.get_name(key, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(tensor, eight_bit), raw_dtype=eight_bit)


def convert(folder):
    config = json.loads((folder / "config.json").read_text())
    unfinished = folder / "model.gguf.part"
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe(writer, config)
    add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_text("utf-8")))
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        add_weights(writer, config, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(folder / "model.gguf")


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
