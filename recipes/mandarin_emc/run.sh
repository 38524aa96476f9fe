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
corpus=synthetic          # or aishell, librispeech, librispeech-dev, speechocean762; any name with --background-data
corpora=""                # where corpora are, or are downloaded to; empty is corpora/ in the recipe
background_data=""        # your own data: a Kaldi data directory, or a folder of speakers
eval_data=""              # the same, of other speakers. By itself it takes the place of the corpus's evaluation speakers
lexicon=""                # for phone models; empty is the corpus's own
skip_bad=false            # skip recordings that cannot be read or aligned, and speakers with too little speech, naming each
tables="mfcc eigen-dim emc joint improved cost fratio variants best"
acoustic_model=""         # hmm or ubm; empty is hmm if there is a lexicon
encoders=""               # of the table best: builtin, campplus or both; empty is each that is installed
seed=0
mfcc_config=""            # options of sid-feats; empty is conf/mfcc.conf
cmn=true                  # remove each utterance's mean
drop_silence=true         # seconds then count speech frames
unit_variance=true        # scale the features that EMCs rest on by the background's variance
test_speakers=""          # empty is 60; or all, of your own data or across sessions
sessions=same             # or across: enrol in one session and test in others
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
floored_gauss=64          # this and the next six are for the table improved, and were chosen on librispeech-dev
variance_floor=0.6        # of those MFCC GMMs, as a share of the speaker's variance
map_gauss=256             # of the UBM that MFCC models are adapted from
relevance=4               # frames, of MAP adaptation
whitened_gauss="1 2 4 8 16"
joint_gauss=16            # the whitened EMC models that are joined with the adapted MFCC models
alpha=0.5                 # and their weight
synthetic_size="120 20 60 60" # background speakers, seconds of each, evaluation speakers, seconds of each
# End of options

# shellcheck source=/dev/null
. ./path.sh && . ./cmd.sh
parse_options "$@"
complete_options
exp=exp/$experiment
am=$exp/$acoustic_model

begin_stage 0 "data: the background and evaluation speakers"
prepare_corpus

begin_stage 1 "features"
for part in $parts; do
  step --here "$exp/split/$part" split_data "$exp/data/$part" "$nj"
  step --over "$exp/split/$part" "$exp/raw/$part" skip_bad="$skip_bad" extract_features "$mfcc_config" --speech-detector="$detector"
  step --over "$exp/raw/$part" "$exp/feats/$part" new_features sid-transform --cmn="$cmn"
done

begin_stage 2 "enrolment and test sets"
step --here "$exp/trials" nj="$nj" choose_trials "$exp/feats/$eval_part" --seed="$seed" --across-sessions="$across" \
  --enroll-seconds="${enroll_seconds%% *}" --window="$window" --test-seconds="$test_seconds" --skip-bad="$skip_bad" \
  ${test_speakers:+--num-speakers="$test_speakers"}

begin_stage 3 "MFCC speaker models"
subset=(utterances="$start_utterances" seed="$seed")
if wanted mfcc joint improved cost variants best; then
  cut_speech "$exp/mfcc" "$exp/trials" features
  score_system "$exp/mfcc" "$exp/mfcc" "$mfcc_gauss" sid-gmm-train --num-gauss=SIZE --seed="$seed"
fi
if wanted improved; then
  score_system "$exp/mfcc-floored" "$exp/mfcc" "$floored_gauss" \
    sid-gmm-train --num-gauss=SIZE --variance-floor="$variance_floor" --seed="$seed"
  step "$exp/mfcc-map/ubm" "${subset[@]}" start_ubm "$exp/feats/background" "$map_gauss"
  score_system "$exp/mfcc-map" "$exp/mfcc" "$map_gauss" sid-gmm-train --ubm="$exp/mfcc-map/ubm/model" --relevance="$relevance"
fi

if $needs_background; then
  begin_stage 4 "speaker-independent model ($acoustic_model)"
  scaling=()
  if $unit_variance; then
    step "$exp/scale" "${subset[@]}" start_ubm "$exp/feats/background" 1
    scaling=(--standardise="$exp/scale/model")
  fi
  for part in feats/background trials/enroll trials/test; do
    step --over "$exp/$part" "$exp/scaled/${part#*/}" new_features sid-transform ${scaling[@]+"${scaling[@]}"}
  done
  background=$exp/scaled/background
  if [ "$acoustic_model" = hmm ]; then
    supervision=(lexicon="${lexicon:-$exp/data/lexicon.txt}" reading="$reading") size=$hmm_gauss growth=$hmm_gauss
  else
    supervision=(lexicon="" reading="$reading") size=$ubm_gauss growth=0
  fi
  step "$am/model/0" "${subset[@]}" "${supervision[@]}" "start_$acoustic_model" "$background" "$size"
  model=$am/model/0/model
  for ((pass = 1; pass <= passes; pass++)); do
    step --over "$background" "$am/model/stats$pass" "${supervision[@]}" "gather_${acoustic_model}_stats" "$model"
    step --here "$am/model/$pass" update_model "$model" "$am/model/stats$pass" --num-gauss=$((pass < passes ? growth : 0))
    model=$am/model/$pass/model
  done

  begin_stage 5 "MLLR transforms and their eigenspace"
  step --over "$background" "$am/ali/background" "${supervision[@]}" align "$model"
  step --over "$am/ali/background" "$am/mllr" reading="$reading" estimate_transforms --prior-count="$mllr_prior" "$model"
  for metric in plain $(! wanted improved variants || echo likelihood); do
    step --here "$am/eigen/$metric" estimate_eigenspace "$am/mllr" --model="$model" --metric="$metric"
  done
  plain=$am/eigen/plain/eigen.h5 likelihood=$am/eigen/likelihood/eigen.h5

  begin_stage 6 "decoding of enrolment and test audio"
  for side in enroll test; do
    step --over "$exp/scaled/$side" "$am/ali/$side" lexicon="" reading=scp align "$model"
  done

  begin_stage 7 "EMC speaker models, and the default system"
  dim=$(usable_dim "$plain" "$emc_dim")
  em=(sid-gmm-train --num-gauss=SIZE --seed="$seed")
  if wanted emc joint improved cost variants best; then
    cut_speech "$am/emc" "$am/ali" emcs --dim="$dim" "$model" "$plain"
    score_system "$am/emc" "$am/emc" "$emc_gauss" "${em[@]}"
  fi
  by_dim=()
  for asked in $(! wanted eigen-dim || echo "$eigen_dims"); do
    cut_speech "$am/dim/$asked" "$am/ali" emcs --dim="$(usable_dim "$plain" "$asked")" "$model" "$plain"
    enroll_seconds=5 score_system "$am/dim/$asked" "$am/dim/$asked" 4 "${em[@]}"
    by_dim+=("$am/dim/$asked")
  done
  if wanted variants; then
    cut_speech "$am/weighted" "$am/ali" emcs --dim="$dim" --weight-by-variance "$model" "$plain"
    cut_speech "$am/metric" "$am/ali" emcs --dim="$dim" "$model" "$likelihood"
    cut_speech "$am/weighted+metric" "$am/ali" emcs --dim="$dim" --weight-by-variance "$model" "$likelihood"
    for system in "$am"/{weighted,metric,weighted+metric}; do
      score_system "$system" "$system" "$emc_gauss" "${em[@]}"
    done
  fi
  if wanted improved; then
    system=$am/emc-whitened emc_options=(--dim="$dim" --weight-by-variance "$model" "$likelihood")
    step --over "$am/ali/background" "$system/background" reading="$reading" cutting="--first=15 --min-seconds=0.01" \
      join_speech emcs "${emc_options[@]}"
    step "$system/whitening" estimate_whitening "$system/background"
    step "$system/ubms" sizes="$whitened_gauss" whitening="$system/whitening/matrix" \
      train_whitened_ubms "$system/background" --num-iters=12 --seed="$seed"
    cut_speech "$system" "$am/ali" whitening="$system/whitening/matrix" whitened_emcs "${emc_options[@]}"
    score_system "$system" "$system" "$whitened_gauss" sid-gmm-train --ubm="$system/ubms/SIZE.ubm" --relevance="$relevance"
    step --over "$system/test" "$system-cosine/scores" seconds="$enroll_seconds" score_by_cosine "$system/enroll"
  fi
  if wanted best; then
    step --over "$exp/trials/enroll" "$exp/best/enroll" seconds="$enroll_seconds" cut_enrolment_audio
    step --over "$exp/trials/test" "$exp/best/test" cut_test_audio --first="$test_seconds" --window="$window" --shift="$window_shift"
    encoders=${encoders:-$(installed_encoders)}
    for encoder in $encoders; do
      step --over "$exp/best/enroll" "$exp/best/$encoder/models" seconds="$enroll_seconds" encoder="$encoder" embed_enrolments
      step --over "$exp/best/test" "$exp/best/$encoder/scores" seconds="$enroll_seconds" encoder="$encoder" \
        identify_windows "$exp/best/$encoder/models"
    done
  fi
fi

begin_stage 8 "tables"
begin_results --sessions="$sessions_label"
label=--acoustic-model=$acoustic_model
if wanted improved; then
  systems=("$exp/mfcc" "$am/emc" "$exp/mfcc-floored" "$exp/mfcc-map" "$am/emc-whitened")
  publish "$am/tables/improved" improved "$label" --emc-gauss="$joint_gauss" --alpha="$alpha" "${systems[@]}"
  publish "$am/tables/systems" systems "$label" "${systems[@]}" "$am/emc-whitened-cosine"
fi
! wanted mfcc || publish "$exp/tables/mfcc" mfcc "$exp/mfcc"
! wanted eigen-dim || publish "$am/tables/eigen-dim" eigen-dim "$label" "${by_dim[@]}"
! wanted emc || publish "$am/tables/emc" emc "$label" "$am/emc"
! wanted joint || publish "$am/tables/joint" joint "$label" "$exp/mfcc" "$am/emc" "$am/eigen/plain" "$exp/data/background"
! wanted variants || publish "$am/tables/variants" variants "$label" "$exp/mfcc" "$am"/{emc,weighted,metric,weighted+metric}
! wanted best || publish "$am/tables/best" best "$label" --encoders="$encoders" "$exp/mfcc" "$am/emc" "$exp/best"
! wanted cost || publish "$am/tables/cost" cost "$label" "$exp/mfcc" "$am/emc" "$model" "$plain"
if wanted fratio; then
  step --here "$am/fratio" raw="$exp/raw/$eval_part" aligned="$am/ali/test" measure_fratios --dim="$dim" "$model" "$plain"
  publish "$am/tables/fratio" fratio "$label" --cmn="$cmn" "$am/fratio"
fi

begin_stage 9 "the report page"
write_page
