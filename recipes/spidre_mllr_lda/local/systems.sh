# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; step sets dir, job, part and the variables that a comment names
# Features are directories of $exp with the splits train and test. A cell is one system's scores at one test length.

# derive NEW OLD COMMAND...
derive() {
  local side
  for side in train test; do
    step --over "$exp/$2/$side" "$exp/$1/$side" new_features "${@:3}"
  done
}

# fit_lda NAME SPLIT CLASSES [OPTION of sid-lda-acc...]: writes $exp/lda/NAME/matrix/lda.mat.
fit_lda() {
  local home=$exp/lda/$1 per_label=1
  [[ " ${*:4}" != *" --sounds="* ]] || per_label=$lda_sounds
  step --over "$2" "$home/stats" classes="$3" gather_lda_stats "${@:4}"
  step --here "$home/matrix" classes="$3" per_label="$per_label" dim="$lda_dim" solve_lda "$home/stats"
}

# score_cell CELL FEATURES MODELS [OPTION of sid-score...]
score_cell() {
  step --over "$exp/$2/test" "$exp/windows/$2-$test_seconds" cut_windows "$test_seconds"
  step --over "$exp/windows/$2-$test_seconds" "$cells/$1" models="$exp/models/$3" pooling="$pooling" score_models "${@:4}"
}

# plain_cell CELL FEATURES GAUSSIANS [OPTION of sid-score...]: one model per speaker, of one stream.
plain_cell() {
  step --over "$exp/$2/train" "$exp/models/$2-$3" groups=utt2spk streams=":$3" train_models --seed="$seed"
  score_cell "$1" "$2" "$2-$3" "${@:4}"
}

# classes= gather_lda_stats [OPTION...]
gather_lda_stats() {
  sid-lda-acc "$@" --vad="scp:$part/vad.scp" "scp:$part/feats.scp" "$classes" "$dir/$job.h5"
}

# classes= per_label= dim= solve_lda STATS
solve_lda() {
  local count
  count=$(($(sid-data invert "$classes" - | wc -l) * per_label))
  [ "$dim" -lt "$count" ] || echo "Note: $count classes allow $((count - 1)) dimensions, not $dim" >"$dir/notice"
  sid-lda-sum --dim=$((dim < count ? dim : count - 1)) "$1"/*.h5 "$dir/lda.mat" 2>&1 | tee "$dir/messages" >&2
  sed -n '/hardly differ/p' "$dir/messages" >>"$dir/notice"
}

# groups= streams= train_models [OPTION...]: one model for each group and stream.
train_models() {
  local stream columns gaussians number=0
  sid-data invert "$part/$groups" "$dir/$job.groups"
  awk 'NR == FNR { speaker[$1] = $2; next } { print $1, speaker[$2] }' "$part/utt2spk" "$dir/$job.groups" >"$dir/model2spk.$job"
  for stream in $streams; do
    columns=${stream%:*} gaussians=${stream#*:} number=$((number + 1))
    echo "$columns" >"$dir/stream$number.$job.columns"
    sid-cut ${columns:+--columns="$columns"} --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" "scp:$part/feats.scp" ark:- |
      sid-gmm-train --per-key ${gaussians:+--num-gauss="$gaussians"} "$@" ark:- "ark:$dir/stream$number.$job.ark"
  done
}

# cut_windows SECONDS: every whole window of each test conversation's speech, without overlap.
cut_windows() {
  sid-data invert "$part/utt2conversation" "$dir/$job.groups"
  sid-cut --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" --window="$1" --min-seconds="$1" \
    --write-utt2spk="$dir/$job.windows" "scp:$part/feats.scp" "ark:$dir/$job.ark"
}

# models= pooling= score_models [OPTION...]: sums the streams of each model, then pools each speaker's models.
score_models() {
  local file stream columns
  for file in "$models"/stream*.1.columns; do
    stream=$(basename "$file" .1.columns) columns=$(<"$file")
    join_jobs "$models/$stream." .ark |
      sid-score ${columns:+--columns="$columns"} "$@" ark:- "ark:$split/$job.ark" "$dir/$job.$stream"
  done
  sid-fuse "$dir/$job".stream* - | sid-pool --method="$pooling" <(join_jobs "$models/model2spk." "") - "$dir/$job.scores"
  rm "$dir/$job".stream*
  cp "$split/$job.windows" "$dir/"
}
