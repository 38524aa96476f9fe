# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; every job has dir and job
# The rows of the extensions table. Their settings were chosen on --corpus librispeech-dev.

# row NAME FUNCTION [ARGUMENT...]
row() {
  "$2" "extensions/$1" "${@:3}"
  extensions+=("$cells/extensions/$1")
}

mllr_extensions() {
  local three=(score_cell streams streams "$test_seconds") period=--mllr-period=$test_seconds prior=--mllr-prior-count=$prior_count
  row baseline "${three[@]}"
  row mllr-1s "${three[@]}" --mllr-period=1
  row mllr-1s+prior "${three[@]}" --mllr-period=1 "$prior"
  row mllr-1s+prior+carry-over "${three[@]}" --mllr-period=1 "$prior" --mllr-carry-over
  row mllr-1s+shared "${three[@]}" --mllr-period=1 --mllr-shared
  row mllr "${three[@]}" "$period"
  row mllr+prior "${three[@]}" "$period" "$prior"
  row mllr+prior+classes "${three[@]}" "$period" "$prior" --mllr-classes=2
  row mllr+prior+variances "${three[@]}" "$period" "$prior" --mllr-variances
  row mllr+shared "${three[@]}" "$period" --mllr-shared
}

lda_extensions() {
  local side
  row one-stream plain_cell lda-none 16
  derive_lda lda-2 lda-none utt2handset 2
  row lda-handset-classes plain_cell lda-2 16
  derive_lda lda-speakers lda-none utt2spk 2
  row lda-speaker-classes plain_cell lda-speakers 16
  row lda+mllr+prior plain_cell lda-speakers 16 --mllr-period="$test_seconds" --mllr-prior-count="$prior_count"
  for side in train test; do
    step --over "$exp/lda-speakers/$side" "$exp/fourier/$side" append_fourier_features "$seed"
  done
  derive_lda lda-fourier fourier utt2spk 0
  row lda-non-linear plain_cell lda-fourier 16
}

ubm_extensions() {
  local part ubm=$exp/ubm/2/model
  telephone_audio background
  for part in train test background; do
    step --over "$audio/$part" "$exp/wide/$part" extract_features conf/mfcc_map.conf "$skip_bad"
  done
  step "$exp/ubm/0" start_ubm "$exp/wide/background" 400 "$ubm_gauss" "$seed"
  train_passes "$exp/wide/background" "$exp/ubm" 2 0 gather_ubm_stats
  step --over "$exp/wide/train" "$exp/models/map" train_models utt2spk : --ubm="$ubm" --relevance="$relevance"
  row map score_cell wide map "$test_seconds" --ubm="$ubm"
  step "$exp/cohort" score_cohort "$exp/wide/background" "$exp/models/map" "$ubm" "$seed"
  row map+z-norm normalised_cell "$cells/extensions/map" "$exp/cohort/scores"
}

# score_cohort SPLIT MODELS UBM SEED: every speaker's model on background utterances.
score_cohort() {
  pick_subset "$1" --utterances=400 --seed="$4"
  speech_of "$dir/subset" | sid-score --ubm="$3" "ark:cat $2/stream1.*.ark |" ark:- "$dir/scores"
}

# normalised_cell CELL SCORES COHORT
normalised_cell() {
  step --over "$2" "$cells/$1" normalise_scores "$3"
}

normalise_scores() {
  sid-norm --model-cohort="$2" "$1/$job.scores" "$dir/$job.scores"
  cp "$1/$job.windows" "$dir/"
}

# append_fourier_features SPLIT SEED
append_fourier_features() {
  copy_part "$1"
  sid-fourier --seed="$2" "scp:$1/$job/feats.scp" "ark,scp:$dir/$job/feats.ark,$dir/$job/feats.scp"
}
