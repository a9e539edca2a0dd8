const FIRST_SHOTS = 12;
const controls = document.getElementById("controls");
const viewer = document.getElementById("viewer");
const more = document.getElementById("more");
const shots = [...document.querySelectorAll("#shots .shot")];
let limit = FIRST_SHOTS;

function update() {
  for (const box of controls.querySelectorAll("input")) {
    document.body.classList.toggle(`show-${box.name}`, box.checked);
  }
  const filters = [...controls.querySelectorAll("select")].filter((select) => select.value);
  const matches = shots.filter((shot) => filters.every((select) => shot.dataset[select.name] === select.value));
  const shown = new Set(matches.slice(0, limit));
  for (const shot of shots) shot.hidden = !shown.has(shot);
  more.hidden = shown.size === matches.length;
  document.getElementById("matches").value = matches.length
    ? `Showing ${shown.size} of ${matches.length}.`
    : "No frame in this sample matches.";
}

controls.addEventListener("change", ({ target }) => {
  // Each kind of depth fills the picture, so one would hide the other.
  const rival = { depth: "sensor", sensor: "depth" }[target.name];
  if (rival) controls.elements[rival].checked = false;
  update();
});
more.addEventListener("click", () => {
  limit = Infinity;
  update();
});
for (const picture of document.querySelectorAll(".shot, .pictures img")) {
  picture.addEventListener("click", () => {
    viewer.replaceChildren(picture.cloneNode(true));
    viewer.showModal();
  });
  picture.addEventListener("keydown", ({ key }) => key === "Enter" && picture.click());
}
viewer.addEventListener("click", () => getSelection().isCollapsed && viewer.close());
update();
