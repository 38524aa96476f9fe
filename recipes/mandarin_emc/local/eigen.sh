# shellcheck shell=bash
# shellcheck disable=SC2154  # every job has dir and job
# Jobs between the acoustic model and the EMCs.

# estimate_transforms SPLIT MODEL KIND LEXICON FLAGS PRIOR: one per recording session where those are known.
estimate_transforms() {
  local part=$1/$job groups=utt2spk supervision=()
  [ ! -f "$part/utt2session" ] || groups=utt2session
  sid-data invert "$part/$groups" "$dir/$job.groups"
  if [ "$3" = hmm ] && [ -f "$part/text" ]; then
    supervision=(--text="$part/text" --lexicon="$4" --untranscribed=decode)
  fi
  sid-align ${supervision[@]+"${supervision[@]}"} "$2" "$5:$part/feats.scp" "ark:$dir/$job.ali"
  sid-mllr --ali="ark:$dir/$job.ali" --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" \
    --prior-count="$6" "$2" "$5:$part/feats.scp" "ark,scp:$dir/$job.ark,$dir/$job.scp"
}

# estimate_eigenspace TRANSFORMS MODEL METRIC
estimate_eigenspace() {
  cat "$1"/*.scp | sid-eigen --model="$2" --metric="$3" \
    --write-coordinates="ark:$dir/coordinates.ark" --write-size="$dir/directions" scp:- "$dir/eigen.h5"
}

# decode SPLIT MODEL
decode() {
  sid-align "$2" "scp:$1/$job/feats.scp" "ark:$dir/$job.ark"
}

# measure_fratios RAW TEST ALIGNMENTS MODEL EIGENSPACE DIM: on the speech frames of the test set.
measure_fratios() {
  local test=$dir/test removed
  sid-data copy "$2"/[0-9]*/ "$test"
  ratios() {
    sid-cut --vad="scp:$test/vad.scp" --spk2utt="$test/spk2utt" ark:- ark:- | sid-fratio ark:- "$dir/$1"
  }
  cat "$1"/*/feats.scp | awk 'NR == FNR { wanted[$1]; next } $1 in wanted' "$test/utt2spk" - >"$dir/raw.scp"
  for removed in true false; do
    sid-transform --cmn="$removed" "scp:$dir/raw.scp" ark:- | ratios "mfcc-$removed"
  done
  sid-emc --ali="ark:cat $3/test/*.ark |" --dim="$(usable_dim "$5" "$6")" "$4" "$5" "scp:$test/feats.scp" ark:- | ratios emc
}
