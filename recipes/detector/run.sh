#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Trains a speech detector for sid-vad and sid-enroll --detector, and writes it to exp/NAME/model/detector.h5.
# Without --data it uses the background speakers of LibriSpeech and speechocean762, as the package's detector does.
#
# Example: ./run.sh --corpora ~/corpora --sounds ~/sounds
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0            # first stage to run, 0 or 1
stop_stage=1       # last stage to run
force=false        # redo these stages even if they are up to date
nj=2               # threads
name=default
data=""            # data directories or folders of speakers, with colons between them
corpora=""         # without --data: where corpora are, or are downloaded to; empty is corpora/ in the recipe
sounds=""          # a folder with any of the folders noise, music and rooms; others are generated in any case
scenes=12000
steps=8000
seed=0
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
require_positive scenes steps
require_name name
exp=exp/$name

begin_stage 0 "data: the speech to train on, and a few synthetic voices"
prepare_training_data
step "$exp/synthetic" synthesise_voices "$seed"

begin_stage 1 "training on scenes of speech, noise and music"
step "$exp/model" train_detector "$exp/data" "$exp/synthetic" ${sound_options[@]+"${sound_options[@]}"} \
  --scenes="$scenes" --steps="$steps" --seed="$seed" --num-threads="$nj"
echo "The detector is $PWD/$exp/model/detector.h5" >&2
