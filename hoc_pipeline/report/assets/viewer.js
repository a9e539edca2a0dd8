const [viewer, stage, larger] = ["viewer", "stage", "larger"].map((id) => document.getElementById(id));
let pictures = [];
let index = 0;

function step(by) {
  index = (index + by + pictures.length) % pictures.length;
  const copy = pictures[index].cloneNode(true);
  copy.removeAttribute("tabindex");
  copy.removeAttribute("role");
  stage.replaceChildren(copy);
  document.getElementById("place").value = `${index + 1} of ${pictures.length}`;
  document.getElementById("viewer-layers").hidden = !copy.matches(".shot");
}

function enlarge(on) {
  larger.ariaPressed = on;
  stage.classList.toggle("larger", on);
  stage.scrollTo((stage.scrollWidth - stage.clientWidth) / 2, (stage.scrollHeight - stage.clientHeight) / 2);
}

for (const picture of document.querySelectorAll(".enlargeable")) {
  picture.addEventListener("click", () => {
    pictures = [...picture.closest("details, section").querySelectorAll(".enlargeable")].filter((other) => other.checkVisibility());
    index = pictures.indexOf(picture);
    step(0);
    viewer.showModal();
    enlarge(false);
  });
  picture.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    picture.click();
  });
}
document.getElementById("previous").addEventListener("click", () => step(-1));
document.getElementById("next").addEventListener("click", () => step(1));
document.getElementById("close").addEventListener("click", () => viewer.close());
larger.addEventListener("click", () => enlarge(larger.ariaPressed !== "true"));
viewer.addEventListener("keydown", ({ key, target }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && !(target === stage && stage.matches(".larger"))) step(by); // there, the arrows scroll
});
viewer.addEventListener("click", ({ target }) => target === stage && viewer.close());
viewer.addEventListener("close", () => pictures[index].focus());
