const player = document.querySelector("audio"), lanes = document.getElementById("lanes");
const text = atob(document.getElementById("sound").textContent), bytes = new Uint8Array(text.length);
for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
player.src = URL.createObjectURL(new Blob([bytes], {type: "audio/mpeg"}));
let turn = null;
function choose(next) {
  turn?.classList.remove("playing");
  (turn = next)?.classList.add("playing");
}
lanes.onclick = event => {
  if (!event.target.dataset.start) return;
  choose(event.target);
  player.currentTime = turn.dataset.start;
  player.play();
};
player.onseeking = () => { if (turn && Math.abs(player.currentTime - turn.dataset.start) > 0.1) choose(null); };
setInterval(() => {
  document.getElementById("now").style.left = Math.min(99.8, 100 * player.currentTime / lanes.dataset.seconds) + "%";
  if (turn && player.currentTime >= turn.dataset.end) { player.pause(); choose(null); }
}, 30);
document.getElementById("fit").onchange = event => {
  lanes.style.width = event.target.checked ? "" : lanes.dataset.pixels + "px";
  lanes.querySelectorAll(".minor").forEach(tick => tick.hidden = event.target.checked);
};
