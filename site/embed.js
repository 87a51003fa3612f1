// The snippet may ask for ?theme=dark or ?theme=auto.
state.watch((query) => (document.documentElement.dataset.theme = query.get("theme") ?? "light"));
