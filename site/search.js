// The site's one search: it matches the starts of words, and loads its data when first asked.
const search = (() => {
  const LETTERS = { ø: "o", æ: "ae", œ: "oe", ß: "ss", ð: "d", đ: "d", þ: "th", ł: "l", ħ: "h", ı: "i", "&": " and " };
  const FILLERS = new Set(["and", "the", "of", "party"]);
  // The space makes each a whole word, so that "saint" does not find every "st…".
  const SAME = new Map([["saint", "st "], ["st", "saint "]]);

  const words = (text) =>
    text.normalize("NFKD").toLowerCase()
      .replace(/[\p{M}'’ʻʼ]/gu, "")
      .replace(/[^a-z]/gu, (letter) => LETTERS[letter] ?? letter)
      .replace(/\p{Script=Han}/gu, " $& ")
      .match(/[\p{L}\p{N}]+/gu) ?? [];

  function entry([name, note, address, areas, code = ""]) {
    const own = words(name);
    return { name, note, address, areas, code: words(code).join(""), words: own, joined: own.join("") };
  }

  // The ways to read what was typed. `needed` has the longest word first, as it has the least choice.
  function readings(text) {
    const typed = words(text);
    const swapped = typed.some((word) => SAME.has(word)) ? [typed.map((word) => SAME.get(word) ?? word)] : [];
    return [typed, ...swapped].map((all) => {
      const telling = all.filter((word) => !FILLERS.has(word));
      const needed = [...(telling.length ? telling : all)].sort((a, b) => b.length - a.length);
      return { needed, joined: all.join("").replaceAll(" ", "") };
    });
  }

  // The total cost of giving each typed word a word of its own.
  function pair(needed, own, cost) {
    const free = [...own];
    let total = 0;
    for (const typed of needed) {
      const costs = free.map((word) => cost(typed, word));
      const least = Math.min(...costs);
      if (least === Infinity) return least;
      free.splice(costs.indexOf(least), 1);
      total += least;
    }
    return total;
  }

  const unfinished = (typed, word) => (word === typed.trim() ? 0 : word.startsWith(typed) ? 1 : Infinity);

  // Lower is better: the whole name, then whole words, then their starts. The name's start comes first.
  function closeness({ needed, joined }, item) {
    if (joined === item.joined || joined === item.code) return 0;
    const opens = item.joined.startsWith(joined);
    const cost = pair(needed, item.words, unfinished);
    if (cost < Infinity) return (cost ? 3 : 1) + !opens;
    return opens && !needed.some((word) => word.endsWith(" ")) ? 5 : Infinity;
  }

  // Letters added, dropped, changed or swapped on the way to a word's start. Short words allow none.
  function slips(typed, word) {
    const allowed = typed.length > 6 ? 2 : typed.length > 3 ? 1 : 0;
    if (typed.length > word.length + allowed) return Infinity;
    const rows = [[...Array(word.length + 1).keys()]];
    for (let i = 1; i <= typed.length; i++) {
      const [above, row] = [rows[i - 1], (rows[i] = [i])];
      for (let j = 1; j <= word.length; j++) {
        row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (typed[i - 1] !== word[j - 1]));
        if (i > 1 && j > 1 && typed[i - 1] === word[j - 2] && typed[i - 2] === word[j - 1])
          row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
      }
    }
    const fewest = Math.min(...rows.at(-1));
    return fewest > allowed ? Infinity : fewest + (rows.at(-1).at(-1) > fewest) / 2;
  }

  const likeness = ({ needed }, item) => pair(needed, item.words, (typed, word) => slips(typed.trim(), word));

  const ranked = (items, ways, measure) =>
    items
      .map((item) => [Math.min(...ways.map((way) => measure(way, item))), item])
      .filter(([cost]) => cost < Infinity)
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);

  function readIndex({ areas, others = [], pieces = {}, missing = "" }) {
    const byCode = new Map(areas.map((row) => [row[4], { ...entry(row), isArea: true }]));
    return {
      entries: [...byCode.values(), ...others.map(entry)],
      pieces: Object.entries(pieces).map(([start, file]) => [words(start).join("").slice(0, 2), file]),
      missing,
      readPlaces: (places) =>
        places.map(([place, code]) => entry([place, `In ${byCode.get(code).name}`, byCode.get(code).address, byCode.get(code).areas])),
    };
  }

  // Gives a function from text to what is found so far, and calls `again` when there is more to find.
  // Until the index is there, or if there is none, it looks among `areas`.
  function over({ root, index }, again, areas = []) {
    const files = new Map();
    const standby = readIndex({ areas });

    // A file that failed is tried again for the next text.
    function load(address, read, text) {
      const known = files.get(address);
      if (known && (!known.failed || known.text === text)) return known;
      const file = {};
      const script = Object.assign(document.createElement("script"), { src: root + address });
      script.onload = script.onerror = () => {
        Object.assign(file, script.data ? { content: read(script.data) } : { failed: true, text });
        script.remove();
        again();
      };
      document.head.append(script);
      files.set(address, file);
      return file;
    }

    return (text) => {
      const ways = readings(text);
      const main = index ? load(index, readIndex, text) : { content: standby };
      const { entries, pieces, missing, readPlaces } = main.content ?? standby;
      if (!ways[0].joined) return { matches: [], near: [], message: "", blank: true };
      const wanted = pieces.filter(([start]) => ways.some((way) => way.joined.slice(0, 2) === start));
      const parts = wanted.map(([, address]) => load(address, readPlaces, text));
      const items = entries.concat(...parts.map((part) => part.content ?? []));
      const matches = ranked(items, ways, closeness);
      const absent = [main, ...parts].filter((file) => !file.content);
      const lost = !matches.length && !absent.length;
      const near = lost ? ranked(items, ways, likeness) : [];
      let message = lost ? `Nothing matches. ${missing}${near.length ? " Did you mean:" : ""}` : "";
      if (absent.length) message = "Searching…";
      if (absent.some((file) => file.failed))
        message = `${main.failed ? "The search" : "The list of places"} could not be loaded. Check your connection and try again.`;
      return { matches, near, message };
    };
  }

  function link({ name, note, address }, root) {
    const element = Object.assign(document.createElement("a"), { href: root + address });
    element.append(name, " ", Object.assign(document.createElement("small"), { textContent: note }));
    return element;
  }

  // Data scripts call `receive`.
  return { over, link, receive: (data) => (document.currentScript.data = data) };
})();
