#!/bin/sh
# Copy a deployed folder to a login host, run its job there, and fetch the results into the folder.
set -eu
if [ $# -lt 3 ]; then
    echo "usage: $0 HOST PYTHON_ON_HOST FOLDER [options of run.py]" >&2
    exit 2
fi
host=$1 python=$2 folder=$3
shift 3

# ssh hands its arguments to a shell, so each is quoted once more.
quote() { printf "'%s' " "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
options=$(for option in "$@"; do quote "$option"; done)

cd -- "$folder"
remote=neurohdc-$(date +%Y%m%d-%H%M%S)-$$
tar -cf - . | ssh -- "$host" "mkdir $remote && tar -C $remote -xf -"
status=0
ssh -- "$host" "PYTHON=$(quote "$python") $remote/job.sh $options" || status=$?
if [ "$status" -le 1 ]; then # 1 means that spikes differ
    ssh -- "$host" "cd $remote && tar -cf - measurement*" | tar -xf -
fi
echo "The host keeps its copy, with the SDK's log, in $remote."
exit "$status"
