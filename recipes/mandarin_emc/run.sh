#!/usr/bin/env bash
# shellcheck disable=SC2034,SC2154  # variables are shared with the functions that path.sh loads
# Eigen-MLLR coefficients (EMCs) for speaker identification: from audio to every table and figure of the paper.
# Results go to exp/CORPUS/results. Work that is up to date is not done again.
#
# Example: ./run.sh --corpus librispeech --corpora ~/corpora --acoustic-model ubm
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"

# Options
stage=0                   # first stage to run, 0 to 9
stop_stage=9              # last stage to run
force=false               # redo these stages even if they are up to date
nj=2                      # parallel jobs
corpus=synthetic          # or aishell, librispeech, librispeech-dev, speechocean762; any name with --eval-data
corpora=""                # where corpora are, or are downloaded to; empty is corpora/ in the recipe
background_data=""        # your own data: a Kaldi data directory, or a folder of speakers
eval_data=""              # the same, of other speakers
lexicon=""                # for --background-data with a text file
skip_bad=false            # skip recordings that cannot be read or aligned, naming each in the logs
tables="mfcc eigen-dim emc joint cost fratio variants best"
acoustic_model=""         # hmm or ubm; empty is hmm if there is a lexicon
encoders=""               # of the table best: builtin, campplus or both; empty is each that is installed
seed=0
mfcc_config=""            # options of sid-feats; empty is conf/mfcc.conf
cmn=true                  # remove each utterance's mean
drop_silence=true         # seconds then count speech frames
unit_variance=true        # scale the features that EMCs rest on by the background's variance
test_speakers=""          # empty is 60, or all of your own
enroll_seconds="10 7 5 3" # longest first
window=5                  # seconds per decision
window_shift=4            # seconds between decisions
test_seconds=78           # per speaker, at most
mfcc_gauss="8 16 32 64"
emc_gauss="1 2 3"
emc_dim=50
eigen_dims="22 30 50 70 100"
ubm_gauss=256
hmm_gauss=1000
start_utterances=400      # the acoustic model starts on this many
passes=4                  # and is then trained on all the background this often
mllr_prior=1000           # frames; it steadies the transforms of background sessions with little speech
synthetic_size="120 20 60 60" # background speakers, seconds of each, evaluation speakers, seconds of each
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$corpus
am=$exp/$acoustic_model

begin_stage 0 "data"
prepare_corpus

begin_stage 1 "features"
parts="eval"
! wanted eigen-dim emc joint cost fratio variants best || parts="eval background"
for part in $parts; do
  step --here "$exp/split/$part" split_data "$exp/data/$part" "$nj"
  step --over "$exp/split/$part" "$exp/raw/$part" extract_features "$mfcc_config" "$skip_bad" "$detector"
  step --over "$exp/raw/$part" "$exp/feats/$part" transform_features --cmn="$cmn"
done

begin_stage 2 "enrolment and test sets"
step --here "$exp/trials" choose_trials "$exp/feats/eval" "$nj" --seed="$seed" ${test_speakers:+--num-speakers="$test_speakers"} \
  --enroll-seconds="${enroll_seconds%% *}" --window="$window" --test-seconds="$test_seconds"

begin_stage 3 "MFCC speaker models"
if wanted mfcc joint cost fratio variants best; then
  cut_system "$exp/mfcc" "$exp/trials" cut_mfcc
fi
if wanted mfcc joint cost variants best; then
  score_system "$exp/mfcc" "$enroll_seconds" "$mfcc_gauss"
fi

if [ "$parts" != eval ]; then
  begin_stage 4 "speaker-independent model ($acoustic_model)"
  scaling=()
  if $unit_variance; then
    step "$exp/scale" start_ubm "$exp/feats/background" "$start_utterances" 1 "$seed"
    scaling=(--standardise="$exp/scale/model")
  fi
  for part in feats/background trials/enroll trials/test; do
    step --over "$exp/$part" "$exp/scaled/${part#*/}" transform_features ${scaling[@]+"${scaling[@]}"}
  done
  background=$exp/scaled/background
  if [ "$acoustic_model" = hmm ]; then
    step "$am/model/0" start_hmm "$background" "$start_utterances" "$hmm_gauss" "$seed" "$exp/data/lexicon.txt" "$flags"
    train_passes "$background" "$am/model" "$passes" "$hmm_gauss" gather_hmm_stats "$exp/data/lexicon.txt" "$flags"
  else
    step "$am/model/0" start_ubm "$background" "$start_utterances" "$ubm_gauss" "$seed"
    train_passes "$background" "$am/model" "$passes" 0 gather_ubm_stats
  fi
  model=$am/model/$passes/model

  begin_stage 5 "MLLR transforms and their eigenspace"
  step --over "$background" "$am/mllr" estimate_transforms "$model" "$acoustic_model" "$exp/data/lexicon.txt" "$flags" "$mllr_prior"
  for metric in plain $(! wanted variants || echo likelihood); do
    step --here "$am/eigen/$metric" estimate_eigenspace "$am/mllr" "$model" "$metric"
  done
  eigen=$am/eigen/plain/eigen.h5

  begin_stage 6 "decoding of enrolment and test audio"
  for side in enroll test; do
    step --over "$exp/scaled/$side" "$am/ali/$side" decode "$model"
  done

  begin_stage 7 "EMC speaker models, and the default system"
  emc=("$exp/scaled" cut_emc "$am/ali" "$model")
  if wanted emc joint cost fratio variants best; then
    cut_system "$am/emc" "${emc[@]}" "$eigen" "$emc_dim" false
  fi
  if wanted emc joint cost variants best; then
    score_system "$am/emc" "$enroll_seconds" "$emc_gauss"
  fi
  by_dim=()
  for dim in $(! wanted eigen-dim || echo "$eigen_dims"); do
    cut_system "$am/dim/$dim" "${emc[@]}" "$eigen" "$dim" false
    score_system "$am/dim/$dim" 5 4
    by_dim+=("$am/dim/$dim")
  done
  if wanted variants; then
    cut_system "$am/weighted" "${emc[@]}" "$eigen" "$emc_dim" true
    cut_system "$am/metric" "${emc[@]}" "$am/eigen/likelihood/eigen.h5" "$emc_dim" false
    cut_system "$am/weighted+metric" "${emc[@]}" "$am/eigen/likelihood/eigen.h5" "$emc_dim" true
    for variant in weighted metric weighted+metric; do
      score_system "$am/$variant" "$enroll_seconds" "$emc_gauss"
    done
  fi
  if wanted best; then
    step --over "$exp/trials/enroll" "$exp/best/enroll" cut_enrolment_audio "$enroll_seconds"
    step --over "$exp/trials/test" "$exp/best/test" cut_test_audio --first="$test_seconds" --window="$window" --shift="$window_shift"
    encoders=${encoders:-$(installed_encoders | paste -sd' ' -)}
    for encoder in $encoders; do
      step --over "$exp/best/enroll" "$exp/best/$encoder/models" embed_enrolments "$enroll_seconds" "$encoder"
      step --over "$exp/best/test" "$exp/best/$encoder/scores" identify_windows "$exp/best/$encoder/models" "$enroll_seconds" "$encoder"
    done
  fi
fi

begin_stage 8 "tables"
begin_results
label=--acoustic-model=$acoustic_model
! wanted mfcc || publish "$exp/tables/mfcc" mfcc "$exp/mfcc"
! wanted eigen-dim || publish "$am/tables/eigen-dim" eigen-dim "$label" "${by_dim[@]}"
! wanted emc || publish "$am/tables/emc" emc "$label" "$am/emc"
! wanted joint || publish "$am/tables/joint" joint "$label" "$exp/mfcc" "$am/emc" "$am/eigen/plain" "$exp/data/background"
! wanted variants || publish "$am/tables/variants" variants "$label" "$exp/mfcc" "$am"/{emc,weighted,metric,weighted+metric}
! wanted best || publish "$am/tables/best" best "$label" --encoders="$encoders" "$exp/mfcc" "$am/emc" "$exp/best"
! wanted cost || publish "$am/tables/cost" cost "$label" "$exp/mfcc" "$am/emc" "$model" "$eigen"
if wanted fratio; then
  step --here "$am/fratio" measure_fratios "$exp/raw/eval" "$exp/scaled/test" "$am/ali" "$model" "$eigen" "$emc_dim"
  publish "$am/tables/fratio" fratio "$label" --cmn="$cmn" "$am/fratio"
fi

begin_stage 9 "report"
write_page
