#!/bin/sh
# Copy a deployed folder to a login host, run its job there, and fetch the results into the folder.
set -u
if [ $# -lt 3 ]; then
    echo "usage: $0 HOST PYTHON_ON_HOST FOLDER [options of run.py]" >&2
    exit 2
fi
host=$1 python=$2 folder=$3
shift 3

# The status 1 is kept for spikes that differ.
fail() { echo "Error: $1" >&2; exit 2; }

# ssh hands its arguments to a shell, so each is quoted once more.
quote() { printf "'%s' " "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
options=$(for option in "$@"; do quote "$option"; done)

scratch=$(mktemp -d) || fail "could not make a temporary folder"
client=
trap 'rm -rf "$scratch"' EXIT
trap '[ -z "$client" ] || kill "$client" 2>/dev/null; exit 130' INT TERM HUP

[ -f "$folder/job.sh" ] && cd -- "$folder" || fail "$folder is not a deployed folder"
remote=neurohdc-$(date +%Y%m%d-%H%M%S)-$$
kept="The host keeps its copy, with the SDK's log, in $remote."
tar -cf "$scratch/job.tar" --exclude './simulation.*' . &&
    ssh -- "$host" "mkdir $remote && tar -C $remote -xf -" <"$scratch/job.tar" ||
    fail "could not copy $folder to $host"

# sshd signals nobody when its client goes. So the host ends the job when its input closes, and
# this script holds that input open for as long as it lives.
watched='exec 3<&0; "$@" 3<&- & job=$!
{ read -r _ <&3; kill "$job"; } >/dev/null 2>&1 & watcher=$!
wait "$job"; status=$?; kill "$watcher" 2>/dev/null; exit "$status"'
mkfifo "$scratch/line" || fail "could not make a pipe in $scratch"
exec 3<>"$scratch/line"
job="env $(quote "PYTHON=$python") $remote/job.sh $options"
ssh -- "$host" "sh -c $(quote "$watched") sh $job" <"$scratch/line" 3>&- &
client=$!
wait "$client"
status=$? client=
[ "$status" -le 1 ] || fail "the job failed with status $status. $kept"

results="find . -name 'measurement*.json' -o -name 'measurement*.log' -o -name 'measurement*.npz'"
ssh -- "$host" "cd $remote && $results -o -name 'simulation.*' | tar -cf - -T -" \
    </dev/null >"$scratch/results.tar" || fail "could not fetch the results. $kept"
earlier=$(find . -name 'measurement*.json' | wc -l)
[ "$(tar -tf "$scratch/results.tar" | grep -c '\.json$')" -gt $((earlier)) ] ||
    fail "the job wrote no result. $kept"
tar -xf "$scratch/results.tar" || fail "could not write the results into $folder. $kept"
echo "$kept"
exit "$status"
