const FIRST_EXAMPLES = 12;

function connect(set) {
  const failures = JSON.parse(set.querySelector("script").textContent);
  const buttons = [...set.querySelectorAll("td button")];
  const examples = [...set.querySelectorAll(".example")];
  const back = set.querySelector(".back");

  // With no button, a sample of every kind.
  function show(chosen) {
    const { kind, factor, group, count } = chosen?.dataset ?? {};
    const fits = (itsKind, groups) => itsKind === kind && groups[factor] === group;
    for (const button of buttons) button.ariaPressed = button === chosen;
    examples.forEach((example, index) => {
      example.hidden = chosen ? !fits(example.dataset.kind, JSON.parse(example.dataset.groups)) : index >= FIRST_EXAMPLES;
    });
    const pictured = examples.filter((example) => !example.hidden).length;
    set.querySelector("output").value = chosen ? `${chosen.ariaLabel}. Pictured: ${pictured}.` : "A sample of the failures.";
    const frames = failures.filter((failure) => fits(failure.kind, failure.groups)).map((failure) => failure.frame);
    const rest = count > frames.length ? " The rest are in failures.json." : "";
    set.querySelector(".frames").textContent = chosen ? `Frames: ${[...new Set(frames)].join(", ")}.${rest}` : "";
    back.hidden = !chosen;
    back.onclick = () => chosen.focus();
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      show(button.ariaPressed === "true" ? null : button);
      set.querySelector("output").scrollIntoView({ block: "nearest" });
    });
  }
  show(null);
}

document.querySelectorAll(".failures:has(script)").forEach(connect);
for (const link of document.querySelectorAll("a[data-set]")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
