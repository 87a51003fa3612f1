// Search, filter and sort the table of areas, as the address says.
"use strict";
{
  const MOST_LEADS = 4;
  const [form, table, status, leads, showAll] = ["filters", "areas", "found", "leads", "show-all"].map((id) =>
    document.getElementById(id),
  );
  const controls = [...form.elements];
  const headings = [...table.tHead.rows[0].cells];
  const frame = table.parentElement;
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const byCode = new Map(rows.map((row) => [row.dataset.code, row]));
  const column = (key) => headings.find((heading) => heading.dataset.sort === key);
  const textOf = (cell) => [...cell.childNodes].filter((node) => node.localName !== "small").map((node) => node.textContent).join("");

  const regions = column("region");
  const PASSES = {
    region: (row, name) => row.cells[regions.cellIndex].textContent === name,
    party: (row, code) => row.dataset.party === code,
    held: (row, code) => row.dataset.held === code,
    race: ({ dataset }, word) => (word === "gain" ? "gain" in dataset : dataset.race === word),
  };

  const ownAreas = rows.map(({ cells, dataset: { code } }) => {
    const name = textOf(cells[0]);
    return [name, "", `?${new URLSearchParams({ q: name })}`, [code], code];
  });
  const find = search.over(form.dataset, () => draw(state.read()), ownAreas);

  // A value that a menu does not offer counts as none.
  function setControls(query) {
    for (const control of controls) {
      const value = query.get(control.name) ?? "";
      if (control.value !== value) control.value = value;
      if (control.selectedIndex < 0) control.value = "";
    }
  }

  // The rows that the matches stand for, best first.
  function rowsFor(matches) {
    return [...new Set(matches.flatMap((match) => match.areas))].map((code) => byCode.get(code));
  }

  // `order` is a column's key, after a minus sign if descending.
  function sort(chosen, order) {
    const [heading, descending] = [column(order.replace(/^-/, "")), order.startsWith("-")];
    for (const other of headings) other.removeAttribute("aria-sort");
    if (!heading) return chosen;
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const number = (cell) => parseFloat(cell.dataset.value ?? cell.textContent.replace("−", "-"));
    const [value, compare] = heading.matches(".number")
      ? [number, (a, b) => a - b]
      : [textOf, new Intl.Collator("en", { numeric: true }).compare];
    return chosen
      .map((row) => [value(row.cells[heading.cellIndex]), row])
      .sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)))
      .map(([, row]) => row);
  }

  // Rows that are in place stay there, so that a redraw does not swallow a tap or move the focus.
  function showRows(shown) {
    const wanted = new Set(shown);
    for (const row of rows) row.hidden = !wanted.has(row);
    const standing = [...body.rows].filter((row) => !row.hidden);
    if (shown.some((row, place) => row !== standing[place])) body.prepend(...shown);
  }

  function report(count, { matches = [], near = [], message }) {
    const besides = matches.filter((match) => !match.isArea);
    const offered = [...besides, ...near].slice(0, MOST_LEADS);
    const tally = count === rows.length ? `${count} shown.` : `${count} of ${rows.length} shown.`;
    const remark = message || (besides.length ? "Matches include:" : "");
    status.textContent = !count && message ? message : `${tally} ${remark}`.trim();
    frame.hidden = !count;
    leads.replaceChildren(...offered.map((item) => search.link(item, form.dataset.root ?? "")));
    leads.hidden = !offered.length;
    showAll.hidden = controls.every((control) => !control.value);
  }

  function draw(query) {
    setControls(query);
    const text = form.elements.q.value;
    const found = text ? find(text) : { blank: true };
    const filters = controls.filter(({ name, value }) => name in PASSES && value);
    const chosen = (found.blank ? rows : rowsFor(found.matches)).filter((row) =>
      filters.every(({ name, value }) => PASSES[name](row, value)),
    );
    showRows(sort(chosen, query.get("sort") ?? ""));
    report(chosen.length, found);
  }

  for (const heading of headings) {
    const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
    button.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? "-" : "";
      state.change({ sort: sign + heading.dataset.sort });
    });
    heading.replaceChildren(button);
  }
  form.addEventListener("input", ({ target }) => state.change({ [target.name]: target.value || null }));
  form.addEventListener("submit", (event) => event.preventDefault());
  showAll.addEventListener("click", () => {
    state.change(Object.fromEntries(controls.map(({ name }) => [name, null])));
    frame.focus({ preventScroll: true });
  });

  // Headings cannot stick to the top of the screen from inside a box that scrolls.
  const resized = new ResizeObserver(() => frame.classList.toggle("fits", table.offsetWidth <= frame.clientWidth));
  [frame, table].forEach((element) => resized.observe(element));

  state.watch(draw);
  form.hidden = false;
  document.getElementById("no-filters").remove();
}
