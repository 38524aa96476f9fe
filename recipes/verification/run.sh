#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Speaker verification: embeddings, a back end, calibration, and then EER, DCF and Cllr with a DET plot.
# Results go to exp/CORPUS/results. Work that is up to date is not done again.
#
# Example: ./run.sh --corpus voxceleb1 --corpora ~/corpora --nj 8
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0              # first stage to run, 0 to 5
stop_stage=5         # last stage to run
force=false          # redo these stages even if they are up to date
nj=2                 # parallel jobs
corpus=synthetic     # or librispeech or voxceleb1; any name with --eval-data
corpora=""           # where corpora are, or are downloaded to; empty is corpora/ in the recipe
background_data=""   # your own speakers to train and calibrate on: a data directory or a folder of speakers
eval_data=""         # and others to test on
trials=""            # a list in Kaldi's or VoxCeleb's form; empty is VoxCeleb1's own, or random pairs across sessions
encoders=""          # some of "eigen builtin campplus"; empty is all that are installed
per_speaker=40       # background recordings of each, at most
ubm_gauss=256        # for the eigen-MLLR vector
eigen_dim=200
lda_dim=100          # before PLDA; fewer if there are too few speakers
cohort_size=3000     # background recordings for AS-norm
cohort_top=200
p_target=0.01
synthetic_size="60 20 20 30" # background speakers, seconds of each, evaluation speakers, seconds of each
seed=0
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$corpus
parts="background dev eval"

begin_stage 0 "data: three sets of speakers, and the trials"
prepare_corpus
for part in $parts; do
  step --here "$exp/split/$part" split_data "$exp/data/$part" "$nj"
done

begin_stage 1 "the eigen-MLLR extractor"
if [[ " $encoders " == *" eigen "* ]]; then
  for part in $parts; do
    step --over "$exp/split/$part" "$exp/feats/$part" skip_bad=false extract_features conf/mfcc.conf
  done
  step "$exp/ubm" utterances=2000 seed="$seed" start_ubm "$exp/feats/background" "$ubm_gauss"
  step --over "$exp/feats/background" "$exp/mllr" estimate_transforms "$exp/ubm/model"
  step --here "$exp/eigen" estimate_eigenspace "$exp/mllr" --model="$exp/ubm/model" --metric=likelihood
fi

begin_stage 2 "embeddings"
for encoder in $encoders; do
  for part in $parts; do
    if [ "$encoder" = eigen ]; then
      step --over "$exp/feats/$part" "$exp/vectors/eigen/$part" eigen_vectors "$exp/ubm/model" "$exp/eigen/eigen.h5" "$eigen_dim"
    else
      step --over "$exp/split/$part" "$exp/vectors/$encoder/$part" embed --encoder="$encoder"
    fi
  done
done

begin_stage 3 "back ends, scores and calibration"
rows=()
for encoder in $encoders; do
  inputs=(data="$exp/data" vectors="$exp/vectors/$encoder" p_target="$p_target")
  step "$exp/scores/$encoder/cosine" "${inputs[@]}" score_and_calibrate
  step "$exp/scores/$encoder/asnorm" "${inputs[@]}" seed="$seed" by_as_norm "$cohort_size" "$cohort_top"
  step "$exp/scores/$encoder/plda" "${inputs[@]}" seed="$seed" by_plda "$lda_dim"
  rows+=("$exp/scores/$encoder"/{cosine,asnorm,plda})
  if [ "$encoder" != eigen ]; then
    step "$exp/scores/$encoder/own" "${inputs[@]}" by_own_back_end "$encoder"
    rows+=("$exp/scores/$encoder/own")
  fi
done

begin_stage 4 "the table of error rates"
begin_results
publish "$exp/tables/verification" verification --p-target="$p_target" "$exp/data/eval_trials.txt" \
  "$exp/data/eval/utt2spk" "${rows[@]}"

begin_stage 5 "the report page"
write_page
