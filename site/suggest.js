// Suggestions under the search box. Without them, its form leads to the table of areas.
"use strict";
{
  const MOST = 6;
  const form = document.querySelector("form.find");
  const input = form.elements.q;
  const status = form.querySelector("[role=status]");
  const list = form.querySelector("[role=listbox]");
  const find = search.over(form.dataset, () => open && suggest());
  const selected = () => list.querySelector("[aria-selected=true]");
  let open = false;

  function show(items, message) {
    const options = items.map((item, number) => {
      const option = search.link(item, form.dataset.root);
      option.setAttribute("role", "option");
      return Object.assign(option, { id: `suggestion-${number}`, tabIndex: -1 });
    });
    list.replaceChildren(...options);
    list.hidden = !options.length;
    status.textContent = message;
    input.setAttribute("aria-expanded", !list.hidden);
    input.removeAttribute("aria-activedescendant");
    if (message && list.parentElement.getBoundingClientRect().bottom > visualViewport.height) form.scrollIntoView();
  }

  function suggest() {
    open = true;
    const { matches, near, message, blank } = find(input.value);
    const count = matches.length > MOST ? `The best ${MOST} of ${matches.length}` : matches.length;
    const counted = blank ? "" : `${count} ${count === 1 ? "match" : "matches"}`;
    show((matches.length ? matches : near).slice(0, MOST), message || counted);
  }

  function close() {
    open = false;
    show([], "");
  }

  // The box itself is one of the stops.
  function move(step) {
    if (!open) suggest();
    const stops = [null, ...list.children];
    const next = stops.at((stops.indexOf(selected()) + step) % stops.length);
    selected()?.removeAttribute("aria-selected");
    if (!next) return input.removeAttribute("aria-activedescendant");
    next.setAttribute("aria-selected", true);
    next.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", next.id);
  }

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") move(1);
    else if (event.key === "ArrowUp") move(-1);
    else if (event.key === "Escape" && open) close();
    else if (event.key === "Enter" && selected()) selected().click();
    else return;
    event.preventDefault();
  });
  input.addEventListener("input", suggest);
  input.addEventListener("focus", suggest);
  // Not on blur, which comes when a phone's keyboard is put away to see the list.
  for (const type of ["focusin", "click"])
    document.addEventListener(type, ({ target }) => (target === input ? open || suggest() : form.contains(target) || close()));
  list.addEventListener("click", () => setTimeout(close));

  const roles = { role: "combobox", "aria-autocomplete": "list", "aria-controls": list.id, "aria-expanded": false };
  for (const [name, value] of Object.entries(roles)) input.setAttribute(name, value);
  if (document.activeElement === input) suggest();
}
