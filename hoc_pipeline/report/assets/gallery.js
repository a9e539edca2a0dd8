const FIRST_SHOTS = 12;
const filters = [...document.querySelectorAll("#controls select")];
const switches = [...document.querySelectorAll(".switch input")];
const more = document.getElementById("more");
const shots = [...document.querySelectorAll("#shots .shot")];
let limit = FIRST_SHOTS;

function showShots() {
  const matches = shots.filter((shot) => filters.every(({ name, value }) => !value || shot.dataset[name] === value));
  const shown = new Set(matches.slice(0, limit));
  for (const shot of shots) shot.hidden = !shown.has(shot);
  more.hidden = shown.size === matches.length;
  document.getElementById("matches").value = matches.length
    ? `Showing ${shown.size} of ${matches.length}.`
    : "No frame in this sample matches.";
}

// The gallery and the viewer each have a set of switches.
function showLayer(name, on) {
  document.body.classList.toggle(`show-${name}`, on);
  for (const box of switches) if (box.name === name) box.checked = on;
}

for (const box of switches) {
  box.addEventListener("change", () => {
    // Each kind of depth fills the picture, so one would hide the other.
    const rival = { depth: "sensor", sensor: "depth" }[box.name];
    if (rival) showLayer(rival, false);
    showLayer(box.name, box.checked);
  });
  showLayer(box.name, false);
}
for (const select of filters) select.addEventListener("change", showShots);
more.addEventListener("click", () => {
  const firstHidden = shots.filter((shot) => shot.hidden);
  limit = Infinity;
  showShots();
  firstHidden.find((shot) => !shot.hidden).focus({ preventScroll: true });
});
showShots();
