# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job
# Training of a UBM or of phone HMMs. One job starts the model on a seeded subset. Each later pass
# gathers statistics over the whole split in parallel and sums them, so no job holds the corpus.

# pick_subset SPLIT [OPTION...]
pick_subset() {
  sid-data copy "$1"/[0-9]*/ "$dir/all"
  sid-data subset "${@:2}" "$dir/all" "$dir/subset"
}

# The speech frames of a data directory. Utterances without speech add nothing.
speech_of() {
  sid-cut --vad="scp:$1/vad.scp" --min-seconds=0.01 "scp:$1/feats.scp" ark:-
}

# start_ubm SPLIT UTTERANCES GAUSSIANS SEED
start_ubm() {
  pick_subset "$1" --utterances="$2" --seed="$4"
  speech_of "$dir/subset" | sid-gmm-train --num-gauss="$3" --num-iters=12 --seed="$4" ark:- "$dir/model"
}

# start_hmm SPLIT UTTERANCES GAUSSIANS SEED LEXICON FLAGS
start_hmm() {
  pick_subset "$1" --utterances="$2" --seed="$4" --having=text
  sid-hmm-train --text="$dir/subset/text" --lexicon="$5" --num-gauss="$3" --num-iters=16 \
    "$6:$dir/subset/feats.scp" "$dir/model"
}

# gather_ubm_stats SPLIT MODEL
gather_ubm_stats() {
  speech_of "$1/$job" | sid-acc "$2" ark:- "$dir/$job.h5"
}

# gather_hmm_stats SPLIT MODEL LEXICON FLAGS
gather_hmm_stats() {
  [ -f "$1/$job/text" ] || return 0
  sid-acc --text="$1/$job/text" --lexicon="$3" --untranscribed=skip "$2" "$4:$1/$job/feats.scp" "$dir/$job.h5"
}

# update_model MODEL STATS GAUSSIANS
update_model() {
  sid-update --num-gauss="$3" "$1" "$2"/*.h5 "$dir/model"
}

# train_passes SPLIT HOME PASSES GAUSSIANS GATHER [ARGUMENT...]: from HOME/0/model to HOME/PASSES/model.
train_passes() {
  local split=$1 home=$2 passes=$3 gaussians=$4 gather=$5 pass
  for ((pass = 1; pass <= passes; pass++)); do
    step --over "$split" "$home/stats$pass" "$gather" "$home/$((pass - 1))/model" "${@:6}"
    step --here "$home/$pass" update_model "$home/$((pass - 1))/model" "$home/stats$pass" $((pass < passes ? gaussians : 0))
  done
}
