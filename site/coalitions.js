// Add up the chosen partners' seats in each simulation. The data script calls this;
// `build_coalition_data` in forecast/rendering/views/script_data.py describes what it passes.
function coalitions({ offsets, columns, published, tieBreak, unmodelledSeats }) {
  const boxes = [...document.querySelectorAll("#coalition input")];
  const verdict = document.getElementById("verdict");
  const seats = columns.map((letters, k) => Int32Array.from(letters, (c) => c.codePointAt(0) + offsets[k]));
  const majorities = seats.pop();

  function describe(chosen) {
    const totals = majorities.map((_, run) => sum(chosen.map((box) => seats[box.dataset.party][run])));
    const members = chosen.map((box) => Number(box.dataset.party)).sort((a, b) => a - b);
    const named = published.find((each) => each.members.join() === members.join());
    const [low, central, high] = named?.seats ?? quantiles(totals);
    const hasHalf = (total, run) => 2 * total >= sum(seats.map((column) => column[run])) + unmodelledSeats;
    const hasMajority = members.includes(tieBreak) ? hasHalf : (total, run) => total >= majorities[run];
    const chance = named?.chance ?? totals.filter(hasMajority).length / totals.length;
    return `Seats together: ${central} (${low} to ${high}). A majority: ${frequency(chance)}.`;
  }

  state.watch((query) => {
    for (const box of boxes) {
      box.checked = query.has("with") ? query.getAll("with").includes(box.value) : box.defaultChecked;
      box.disabled = false;
    }
    const chosen = boxes.filter((box) => box.checked);
    verdict.textContent = chosen.length ? describe(chosen) : "Choose at least one.";
  });
  document.getElementById("coalition").addEventListener("change", () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    state.change({ with: chosen.length ? chosen : "" });
  });
  verdict.hidden = false;
  document.getElementById("waiting").remove();
}
