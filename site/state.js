// What the reader has chosen is kept in the address and nowhere else, so that a reload, a shared
// link and Back all show the same view. Controls call `change`; a watcher draws both the controls
// and the figures from what it is given.
const state = (() => {
  const watchers = [];
  const draw = (query) => watchers.forEach((show) => show(query));
  const read = () => new URLSearchParams(location.search);

  function changed(values) {
    const query = read();
    for (const [name, value] of Object.entries(values)) {
      query.delete(name);
      for (const each of [value ?? []].flat()) query.append(name, each);
    }
    return query;
  }

  // Browsers put old values back into controls late, with or without their page cache.
  addEventListener("pageshow", () => setTimeout(() => draw(read())));

  return {
    read,
    watch(show) {
      watchers.push(show);
      show(read());
    },
    // Draw without keeping, as while a slider is dragged: browsers limit how often an address changes.
    preview: (values) => draw(changed(values)),
    // Each value is text, a list of texts, or null to drop its name.
    change(values) {
      const address = new URL(location);
      address.search = changed(values);
      history.replaceState(null, "", address);
      draw(read());
    },
  };
})();
