#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Trains a background model for sid-enroll --background, and writes it to exp/NAME/model/background.h5.
# Without --data it uses the background speakers of LibriSpeech and speechocean762, as the package's model does.
#
# Example: ./run.sh --data data/studio:data/meetings --name ours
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
ffmpeg=""          # an FFmpeg with Speex, Codec 2 and GSM, to train under those codecs too
sox=""             # a SoX with AMR, CVSD and LPC-10, likewise
held_out=34        # speakers of each source that calibrate the scores
max_sessions=800
network_steps=6000
seed=0
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
require_positive held_out max_sessions network_steps
require_name name
exp=exp/$name
choose_codec_programs

begin_stage 0 "data: the speech to train on"
prepare_training_data

begin_stage 1 "training of the encoder, its channel models and its calibration"
step "$exp/model" train_model "$exp/data" ${sound_options[@]+"${sound_options[@]}"} \
  ${codec_options[@]+"${codec_options[@]}"} --held-out="$held_out" --max-sessions="$max_sessions" \
  --network-steps="$network_steps" --seed="$seed" --num-threads="$nj"
echo "The model is $PWD/$exp/model/background.h5" >&2
