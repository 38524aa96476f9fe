#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Trains all that the package ships, into exp/NAME/models: detector.h5, background.h5 and channel.h5.
# The log of stage 3 has the constants of CAM++'s calibration.
# Without --data it uses the background speakers of LibriSpeech and speechocean762, as the package's models do.
#
# Example: ./run.sh --corpora ~/corpora --sounds ~/sounds
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0              # first stage to run, 0 to 4
stop_stage=4         # last stage to run
force=false          # redo these stages even if they are up to date
nj=2                 # threads
name=default
data=""              # data directories or folders of speakers, with colons between them
corpora=""           # without --data: where corpora are, or are downloaded to; empty is corpora/ in the recipe
sounds=""            # a folder with any of the folders noise, music and rooms; others are generated in any case
ffmpeg=ffmpeg        # an FFmpeg with Speex, Codec 2 and GSM; empty trains without those codecs
sox=sox              # a SoX with AMR, CVSD and LPC-10, likewise
network=campplus     # or an ONNX file that stands in for it
scenes=12000         # that the detector learns from
detector_steps=8000
network_steps=6000   # of the built-in encoder's frame networks
conditions=32        # for each speaker, that the channel models learn from
held_out=34          # speakers of each source that calibrate the built-in encoder
network_held_out=60  # and the network
seed=0
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
require_positive scenes detector_steps network_steps conditions held_out network_held_out
require_name name
exp=exp/$name
if [ "$network" = campplus ]; then
  is_installed campplus || die "CAM++ is not installed, and its back end needs it; run sid-model get"
else
  network=$(absolute "$network")
fi
choose_codec_programs

begin_stage 0 "data: the speech to train on, and a few synthetic voices"
prepare_training_data
step "$exp/synthetic" synthesise_voices "$seed"
common=(${sound_options[@]+"${sound_options[@]}"} --seed="$seed" --num-threads="$nj")

begin_stage 1 "the speech detector"
step "$exp/detector" train_detector "$exp/data" "$exp/synthetic" "${common[@]}" --scenes="$scenes" --steps="$detector_steps"
common+=(${codec_options[@]+"${codec_options[@]}"} --conditions="$conditions" --detector="$exp/detector/detector.h5")

begin_stage 2 "the built-in encoder and its back end"
step "$exp/builtin" train_model "$exp/data" "${common[@]}" --held-out="$held_out" --network-steps="$network_steps"

begin_stage 3 "the channel model for networks, and the calibration of CAM++"
step "$exp/campplus" train_for_network "$exp/data" "$exp/builtin" "${common[@]}" --held-out="$network_held_out" \
  --for-network="$network"

begin_stage 4 "the three files, under the names that the package has for them"
step "$exp/models" gather_models "$exp/detector" "$exp/builtin" "$exp/campplus"
echo "The models are in $PWD/$exp/models" >&2
