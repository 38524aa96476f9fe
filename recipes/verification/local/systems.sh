# shellcheck shell=bash
# shellcheck disable=SC2154  # step sets dir, job, part and the variables that a function's comment names
# Embeddings, and the back ends that score them.

# estimate_transforms UBM: one for each recording session, which a prior keeps sound where that is short.
estimate_transforms() {
  invert_sessions
  sid-mllr --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" --prior-count=300 "$1" "scp:$part/feats.scp" \
    "ark,scp:$dir/$job.ark,$dir/$job.scp"
}

# eigen_vectors UBM EIGENSPACE DIM
eigen_vectors() {
  sid-vector --vad="scp:$part/vad.scp" --dim="$(usable_dim "$2" "$3")" "$1" "$2" "scp:$part/feats.scp" \
    "ark,scp:$dir/$job.ark,$dir/$job.scp"
}

# embed OPTION...
embed() {
  [ ! -f "$part/segments" ] || set -- "$@" --segments="$part/segments"
  sid-embed "$@" --write-quality="ark:$dir/$job.quality" "scp:$part/wav.scp" "ark,scp:$dir/$job.ark,$dir/$job.scp"
}

# data= vectors= score PART [OPTION...]
score() {
  sort "$vectors/$1"/*.scp >"$dir/$1.scp"
  sid-vector-score --trials="$data/$1_trials.txt" "${@:2}" "scp:$dir/$1.scp" "scp:$dir/$1.scp" "$dir/$1.scores"
}

# data= vectors= p_target= score_and_calibrate [OPTION...]: the dev speakers give the scale and offset for the trials.
score_and_calibrate() {
  score dev "$@"
  score eval "$@"
  sid-fuse-train --p-target="$p_target" "$data/dev_trials.txt" "$dir/dev.scores" "$dir/calibration.mat"
  sid-fuse --fusion="$dir/calibration.mat" "$dir/eval.scores" "$dir/ratios.txt"
}

# data= vectors= p_target= seed= by_as_norm COHORT_SIZE TOP
by_as_norm() {
  sid-data subset --utterances="$1" --seed="$seed" "$data/background" "$dir/cohort"
  sort "$vectors"/background/*.scp | awk 'NR == FNR { wanted[$1]; next } $1 in wanted' "$dir/cohort/utt2spk" - >"$dir/cohort.scp"
  score_and_calibrate --cohort="scp:$dir/cohort.scp" --cohort-top="$2"
}

# data= vectors= p_target= seed= by_plda DIM
by_plda() {
  local dim speakers recordings
  sort "$vectors"/background/*.scp >"$dir/background.scp"
  dim=$(sid-info "scp:head -n 1 $dir/background.scp |" | awk '$1 == "dim" { print $2 }')
  speakers=$(wc -l <"$data/background/spk2utt") recordings=$(wc -l <"$dir/background.scp")
  dim=$(printf '%s\n' "$1" "$dim" $((speakers - 1)) $(((recordings - speakers + 1) / 2)) | sort -n | sed -n 1p)
  [ "$dim" -eq "$1" ] || echo "Note: PLDA has $dim dimensions, not $1, since the background allows no more" >"$dir/notice"
  sid-backend-train --type=plda --lda-dim="$dim" --seed="$seed" "scp:$dir/background.scp" "$data/background/utt2spk" "$dir/plda.h5"
  score_and_calibrate --backend="$dir/plda.h5"
}

# data= vectors= by_own_back_end ENCODER: as it comes with the package, with no calibration on this corpus.
by_own_back_end() {
  cat "$vectors"/eval/*.quality >"$dir/quality.ark"
  score eval --backend="$1" --enroll-quality="ark:$dir/quality.ark" --test-quality="ark:$dir/quality.ark"
  mv "$dir/eval.scores" "$dir/ratios.txt"
}
