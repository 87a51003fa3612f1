// Pick out one firm's polls, or one party's line.
{
  const form = document.getElementById("poll-filters");
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  let lastFirm = "";

  function showFirm(firm) {
    for (const row of all(".rows .polls tbody tr")) {
      row.hidden = firm !== "" && row.querySelector("b").textContent !== firm;
    }
    for (const part of all(".polling .rows")) {
      const count = all("tbody tr:not([hidden])", part).length;
      part.hidden = count === 0;
      if (part.matches("details")) {
        part.open = firm !== "";
        part.querySelector(".count").textContent = count.toLocaleString("en-GB");
      }
    }
    form.querySelector("[role=status]").textContent = firm && `The tables show only ${firm}. The trend is still of all firms.`;
  }

  state.watch((query) => {
    for (const select of form.elements) {
      const wanted = query.get(select.name);
      select.value = [...select.options].some(({ value }) => value === wanted) ? wanted : "";
      for (const mark of all(`.poll-chart [data-${select.name}]`)) {
        const picked = mark.dataset[select.name] === select.value;
        mark.classList.toggle("picked", picked);
        mark.classList.toggle("faded", select.value !== "" && !picked);
      }
    }
    const firm = form.elements.firm.value;
    if (firm !== lastFirm) showFirm((lastFirm = firm));
  });
  form.addEventListener("change", ({ target }) => state.change({ [target.name]: target.value || null }));
  form.hidden = false;
  document.getElementById("polls-waiting").remove();
}
