# shellcheck shell=bash
# shellcheck disable=SC2154  # run.sh sets the options; step sets dir, job, part and the variables that a comment names
# From the acoustic model to the EMCs.

# lexicon= reading= align MODEL: a copy of the split with ali.ark, by the transcripts if there are any and a lexicon.
align() {
  copy_part
  if [ -n "$lexicon" ] && [ -f "$part/text" ]; then
    set -- --text="$part/text" --lexicon="$lexicon" --untranscribed=decode "$@"
  fi
  sid-align "$@" "$reading:$part/feats.scp" "ark:$dir/$job/ali.ark"
}

# reading= estimate_transforms [OPTION...] MODEL: one per recording session where those are known.
estimate_transforms() {
  invert_sessions
  sid-mllr --ali="ark:$part/ali.ark" --vad="scp:$part/vad.scp" --spk2utt="$dir/$job.groups" "$@" \
    "$reading:$part/feats.scp" "ark,scp:$dir/$job.ark,$dir/$job.scp"
}

# reading= emcs [OPTION...] MODEL EIGENSPACE
emcs() {
  sid-emc --ali="ark:$part/ali.ark" "$@" "$reading:$part/feats.scp" ark:-
}

# reading= whitening= whitened_emcs [OPTION...] MODEL EIGENSPACE
whitened_emcs() {
  emcs "$@" | sid-transform --unit-length "$whitening" ark:- ark:-
}

# estimate_whitening SPEECH
estimate_whitening() {
  join_arks "$1" | sid-lda --whiten ark:- <(cat "$1"/*.utt2spk) "$dir/matrix"
}

# sizes= whitening= train_whitened_ubms SPEECH [OPTION...]
train_whitened_ubms() {
  local size
  for size in $sizes; do
    join_arks "$1" | sid-transform --unit-length "$whitening" ark:- ark:- |
      sid-gmm-train --num-gauss="$size" "${@:2}" ark:- "$dir/$size.ubm"
  done
}

# raw= aligned= measure_fratios [OPTION...] MODEL EIGENSPACE: on the speech frames of the test set.
measure_fratios() {
  local test=$dir/test removed
  sid-data copy "$aligned"/[0-9]*/ "$test"
  cat "$raw"/*/feats.scp | awk 'NR == FNR { wanted[$1]; next } $1 in wanted' "$test/utt2spk" - >"$dir/raw.scp"
  for removed in true false; do
    sid-transform --cmn="$removed" "scp:$dir/raw.scp" ark:- | fratios_of "$test" "$dir/mfcc-$removed"
  done
  sid-emc --ali="ark:cat $aligned/*/ali.ark |" "$@" "scp:$test/feats.scp" ark:- | fratios_of "$test" "$dir/emc"
}

# fratios_of DATA FILE: reads features on stdin.
fratios_of() {
  sid-cut --vad="scp:$1/vad.scp" --spk2utt="$1/spk2utt" ark:- ark:- | sid-fratio ark:- "$2"
}
