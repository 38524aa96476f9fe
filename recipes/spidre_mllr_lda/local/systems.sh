# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; every job has dir and job
# Features are directories of $exp with the splits train and test. A cell is one system's scores at one test length.

# derive NEW OLD [OPTION or MATRIX...]
derive() {
  local side
  for side in train test; do
    step --over "$exp/$2/$side" "$exp/$1/$side" transform_features "${@:3}"
  done
}

# derive_lda NEW OLD CLASSES CONTEXT: the LDA sees the training conversations only.
derive_lda() {
  step --over "$exp/$2/train" "$exp/lda/$1/stats" gather_lda_stats "$3" "$4"
  step --here "$exp/lda/$1/matrix" solve_lda "$exp/lda/$1/stats" "$lda_dim" "$exp/data/train/$3"
  derive "$1" "$2" --context="$4" "$exp/lda/$1/matrix/lda.mat"
}

# score_cell CELL FEATURES MODELS SECONDS [OPTION...]
score_cell() {
  step --over "$exp/$2/test" "$exp/windows/$2-$4" cut_windows "$4"
  step --over "$exp/windows/$2-$4" "$cells/$1" score_models "$exp/models/$3" "$pooling" "${@:5}"
}

# plain_cell CELL FEATURES GAUSSIANS [OPTION...]: one model per speaker, of one stream.
plain_cell() {
  step --over "$exp/$2/train" "$exp/models/$2-$3" train_models utt2spk ":$3" --seed="$seed"
  score_cell "$1" "$2" "$2-$3" "$test_seconds" "${@:4}"
}

# gather_lda_stats SPLIT CLASSES CONTEXT
gather_lda_stats() {
  sid-lda-acc --context="$3" --vad="scp:$1/$job/vad.scp" "scp:$1/$job/feats.scp" "$1/$job/$2" "$dir/$job.h5"
}

# solve_lda STATS DIM CLASSES
solve_lda() {
  local classes
  classes=$(sid-data invert "$3" - | wc -l)
  [ "$2" -lt "$classes" ] || echo "Note: $classes classes allow $((classes - 1)) dimensions, not $2" >"$dir/notice"
  sid-lda-sum --dim=$(($2 < classes ? $2 : classes - 1)) "$1"/*.h5 "$dir/lda.mat"
}

# train_models SPLIT GROUPS STREAMS [OPTION...]: one model for each group and stream.
train_models() {
  local part=$1/$job stream columns gaussians number=0
  sid-data invert "$part/$2" "$dir/$job.groups"
  awk 'NR == FNR { speaker[$1] = $2; next } { print $1, speaker[$2] }' "$part/utt2spk" "$dir/$job.groups" >"$dir/model2spk.$job"
  for stream in $3; do
    columns=${stream%:*} gaussians=${stream#*:} number=$((number + 1))
    echo "$columns" >"$dir/stream$number.$job.columns"
    sid-cut ${columns:+--columns="$columns"} --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" "scp:$part/feats.scp" ark:- |
      sid-gmm-train --per-key ${gaussians:+--num-gauss="$gaussians"} "${@:4}" ark:- "ark:$dir/stream$number.$job.ark"
  done
}

# cut_windows SPLIT SECONDS: every whole window of each test conversation's speech, without overlap.
cut_windows() {
  sid-data invert "$1/$job/utt2conversation" "$dir/$job.groups"
  sid-cut --vad="scp:$1/$job/vad.scp" --spk2utt="$dir/$job.groups" --window="$2" --min-seconds="$2" \
    --write-utt2spk="$dir/$job.windows" "scp:$1/$job/feats.scp" "ark:$dir/$job.ark"
}

# score_models WINDOWS MODELS POOLING [OPTION...]: sums the streams of each model, then pools each speaker's models.
score_models() {
  local file stream columns
  for file in "$2"/stream*.1.columns; do
    stream=$(basename "$file" .1.columns) columns=$(<"$file")
    join_jobs "$2/$stream" .ark |
      sid-score ${columns:+--columns="$columns"} "${@:4}" ark:- "ark:$1/$job.ark" "$dir/$job.$stream"
  done
  sid-fuse "$dir/$job".stream* - | sid-pool --method="$3" <(join_jobs "$2/model2spk" "") - "$dir/$job.scores"
  rm "$dir/$job".stream*
  cp "$1/$job.windows" "$dir/"
}
