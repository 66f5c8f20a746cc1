#!/bin/sh
# Install llama.cpp's server and a small real model for the tests marked `local_model`.
set -eu
cd "$(dirname "$0")/.."
. scripts/system-packages.sh

conda_tool llama llama-server 'llama.cpp=*=cpu*'

folder=.tools/local-model
[ -f "$folder/model.gguf" ] && exit
mkdir -p "$folder"
source="${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-360M-Instruct/resolve/main"
for file in config.json tokenizer.json model.safetensors; do
    [ -f "$folder/$file" ] && continue
    echo "Downloading $file" >&2
    curl --fail --silent --show-error --location --output "$folder/$file.part" "$source/$file"
    mv "$folder/$file.part" "$folder/$file"
done
.venv/bin/python -m venv "$folder/venv"
"$folder/venv/bin/pip" install --quiet --disable-pip-version-check gguf ml_dtypes safetensors
"$folder/venv/bin/python" tests/support/local_model/convert.py "$folder"
rm -r "$folder/venv" "$folder/model.safetensors"
