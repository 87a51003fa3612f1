// The sliders, and all that follows them. The data script calls this.
function whatIf(data) {
  const { choices, recount } = recounter(data);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const form = document.getElementById("what-if");
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  function showShares(national) {
    for (const slider of all("#what-if input")) {
      const share = national[slider.dataset.party].toFixed(1);
      slider.value = share;
      slider.ariaValueText = document.getElementById(`value-${slider.dataset.party}`).textContent = `${share}%`;
    }
  }

  function showChances({ outcomes, scenarios }) {
    function show(item, chance) {
      item.style.setProperty("--p", `${100 * chance}%`);
      item.querySelector("b").textContent = frequency(chance);
      item.hidden = !chance && "minor" in item.dataset;
    }
    const items = all("[data-outcome]");
    items.forEach((item, i) => show(item, outcomes[i]));
    all("[data-scenario]").forEach((item, i) => show(item, scenarios[i]));
    const [label, figure] = items[outcomes.indexOf(Math.max(...outcomes))].children;
    document.getElementById("verdict").textContent = `${label.textContent}: ${figure.textContent}`;
  }

  function showSeats(seats) {
    for (const row of all("[data-seats]")) {
      const { low, central, high } = seats[row.dataset.seats];
      row.cells[1].textContent = `${low}–${high}`;
      row.querySelector("b").textContent = central;
    }
  }

  function showFlips(areas, scenario) {
    // Where there are seats, an area without one only counts toward a contest.
    const hasSeats = areas.some(({ contest }) => contest.seats);
    const flipped = areas.filter(({ contest, party, was }) => party !== was && (contest.seats || !hasSeats));
    const item = ({ contest, verdict, was }) =>
      make("li", {}, make("a", { href: contest.address + scenario }, contest.name),
        make("span", {}, verdict, make("small", {}, `was ${was.name}`)));
    document.querySelector("#flips span").textContent = flipped.length;
    document.querySelector("#flips ul").replaceChildren(...flipped.map(item));
    document.getElementById("flips").hidden = !flipped.length;
  }

  const known = { scenario: null };
  state.watch((query) => {
    const scenario = `${new URLSearchParams(query.getAll("share").map((text) => ["share", text]))}`;
    if (scenario !== known.scenario) Object.assign(known, { scenario, shown: recount(query) });
    const { shown } = known;
    const suffix = shown.chosen.size ? `?${scenario}` : "";
    showShares(shown.national);
    showChances(shown);
    showSeats(shown.seats);
    showFlips(shown.areas, suffix);
    globalThis.paintMap?.(shown.areas, suffix);
  });

  function withShare(control, share) {
    const chosen = choices(state.read());
    chosen.delete(Number(control.dataset.party));
    chosen.set(Number(control.dataset.party), Number(share));
    return { share: [...chosen].map(([k, each]) => `${data.parties[k].code}:${Number(each.toFixed(2))}`) };
  }

  let frame;
  function keep(values) {
    cancelAnimationFrame(frame);
    state.change(values);
  }
  form.addEventListener("input", ({ target }) => {
    const values = withShare(target, target.value);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => state.preview(values));
  });
  form.addEventListener("change", ({ target }) => keep(withShare(target, target.value)));
  for (const button of all("#what-if [data-party][type=button]")) {
    button.addEventListener("click", () => keep(withShare(button, button.value)));
  }
  document.getElementById("reset").addEventListener("click", () => keep({ share: null }));
  form.hidden = document.getElementById("verdict").hidden = false;
  document.getElementById("waiting").remove();
}
