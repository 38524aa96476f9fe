"use strict";
// The page's data and its edits, without any display. A state is {names, turns}, and an edit gives a new one.
// A turn is {speaker, start, end, probability, origin}. Its origin is the turn that it was at first, or was cut from.

const SHORTEST_TURN_SECONDS = 0.05;

function firstState(data) {
  const turns = data.turns.map(([speaker, start, end, probability]) => ({speaker, start, end, probability}));
  turns.sort((first, second) => first.start - second.start).forEach((turn, place) => turn.origin = place);
  return {names: data.names, turns};
}

function distance(turn, time) {
  return Math.max(0, turn.start - time, time - turn.end);
}

function nearest(turns, time) {
  return turns.reduce((best, turn) => !best || distance(turn, time) < distance(best, time) ? turn : best, null);
}

// Each word belongs to the nearest turn of its speaker, and follows that through all edits.
function wordsOf(data, state) {
  const turnsOf = state.names.map((_, speaker) => state.turns.filter(turn => turn.speaker === speaker));
  return data.words.map(([text, start, end, speaker, opensParagraph]) =>
    ({text, start, end, opensParagraph, origin: nearest(turnsOf[speaker] ?? [], (start + end) / 2)?.origin}));
}

function turnsOfWords(words, state) {
  const parts = [];
  state.turns.forEach(turn => (parts[turn.origin] ??= []).push(turn));
  return words.map(word => nearest(parts[word.origin] ?? [], (word.start + word.end) / 2));
}

// As a label file can hold it: on one line, and without characters that cannot be seen.
function tidy(name) {
  return name.replace(/[\p{Cc}\u00ad\u200b\u200e\u200f\u2028-\u202e\u2060\ufeff]/gu, " ")
    .replace(/\s+/g, " ").trim().normalize("NFC");
}

function withTurnsGiven(state, isGiven, name) {
  const names = state.names.includes(name) ? state.names : [...state.names, name], speaker = names.indexOf(name);
  return {names, turns: state.turns.map(turn => isGiven(turn) ? {...turn, speaker, probability: null} : turn)};
}

// One name is one person, so a name that another speaker has merges the two.
function renamed(state, speaker, name) {
  const names = state.names.includes(name) ? state.names : state.names.map((own, at) => at === speaker ? name : own);
  return withTurnsGiven({...state, names}, turn => turn.speaker === speaker, name);
}

function canCut(turn, time) {
  return time - turn.start > SHORTEST_TURN_SECONDS && turn.end - time > SHORTEST_TURN_SECONDS;
}

function cut(state, place, time) {
  const halves = [{...state.turns[place], end: time}, {...state.turns[place], start: time}];
  return {...state, turns: state.turns.flatMap((turn, at) => at === place ? halves : [turn])};
}

// For each speaker who has turns: their seconds, in which nobody talks twice at once, and their least probability.
function talkTimes(state) {
  const rows = state.names.map((name, speaker) => ({name, speaker, seconds: 0, turns: 0, reached: 0}));
  for (const turn of [...state.turns].sort((first, second) => first.start - second.start)) {
    const row = rows[turn.speaker];
    row.seconds += Math.max(0, turn.end - Math.max(turn.start, row.reached));
    row.reached = Math.max(row.reached, turn.end);
    row.turns += 1;
    if (turn.probability !== null) row.probability = Math.min(row.probability ?? 1, turn.probability);
  }
  return rows.filter(row => row.turns);
}

// In Audacity's form.
function labelFile(state) {
  return [...state.turns].sort((first, second) => first.start - second.start)
    .map(turn => `${turn.start.toFixed(6)}\t${turn.end.toFixed(6)}\t${state.names[turn.speaker]}\n`).join("");
}
