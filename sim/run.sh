#!/bin/sh
# Train on DATA, then compare both vendors' simulators with ours on TRIP, spike by spike.
set -eu
if [ $# -lt 3 ]; then
    echo "usage: $0 MODEL TRIP DATA... [options of neurohdc train]" >&2
    exit 2
fi
model=$1 trip=$2
shift 2
neurohdc train --out="$model" "$@"
for backend in lava nengo-loihi; do
    neurohdc verify --model="$model" --backend="$backend" -- "$trip"
done
