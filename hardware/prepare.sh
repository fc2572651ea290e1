#!/bin/sh
# Check that a model fits, write its folder, and rehearse that on the vendor's simulator.
set -eu
if [ $# -lt 4 ]; then
    echo "usage: $0 loihi1|loihi2 MODEL FOLDER DATA... [options of neurohdc deploy]" >&2
    exit 2
fi
target=$1 model=$2 folder=$3
shift 3
neurohdc check --model="$model" --target="$target"
neurohdc deploy --model="$model" --target="$target" --out="$folder" "$@"
python -- "$folder/run.py" --simulate
