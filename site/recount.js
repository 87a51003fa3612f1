// Recount the saved simulations under national shares of the reader's choosing.
// forecast/rendering/views/script_data.py writes the data.
function recounter({ parties, contests, majority, chamberSize, tieBreak, evenSplit, sides, blocs, scenarios, byChance, bounds, roots }) {
  const saved = Uint8Array.from(atob(roots), (letter) => letter.charCodeAt(0));
  const runs = saved.length / sum(contests.map((contest) => contest.parties.length));
  const holdovers = parties.map((party) => party.holdovers);
  const chamber = sum(contests.map((contest) => contest.seats)) + sum(holdovers);
  const zeros = () => parties.map(() => 0);
  const largest = (values) => values.indexOf(Math.max(...values));
  const LEAST = 0.05;

  // By party, the square root of its share where it stands.
  const typical = parties.map((_, k) => {
    const own = contests.filter((contest) => contest.parties.includes(k));
    const votes = sum(own.map((contest) => contest.weight * contest.shares[contest.parties.indexOf(k)]));
    return Math.sqrt(votes / sum(own.map((contest) => contest.weight)));
  });

  // As at past elections, a party falls in proportion to its share, and rises more evenly.
  const moved = (share, k, factor) =>
    factor < 1 ? share * factor : (Math.sqrt(share) + (Math.sqrt(factor) - 1) * typical[k]) ** 2;

  function swung(factors) {
    const national = zeros();
    const local = contests.map((contest) => {
      const odds = contest.parties.map((k, i) => moved(contest.shares[i], k, factors[k]));
      const total = sum(odds);
      odds.forEach((value, i) => (national[contest.parties[i]] += (100 * contest.weight * value) / total));
      return odds.map((value) => (100 * value) / total);
    });
    return { national, local };
  }
  const unswung = swung(parties.map(() => 1));
  const standing = unswung.national.filter(Boolean).length;

  // The shares in the address by party number, the latest choice last. Earlier ones give way only
  // when there is no room for them all.
  function choices(query) {
    const chosen = new Map();
    for (const text of query.getAll("share")) {
      const [, code, share] = text.match(/^(.*):(\d+\.?\d*)$/s) ?? [];
      const k = parties.findIndex((party) => party.code === code);
      if (unswung.national[k]) chosen.set(k, Math.min(Number(share), 100 - 2 * LEAST));
    }
    if (chosen.size === standing) chosen.delete(chosen.keys().next().value);
    const earlier = [...chosen.keys()].slice(0, -1);
    const excess = sum([...chosen.values()]) - (100 - LEAST);
    const kept = 1 - excess / sum(earlier.map((k) => chosen.get(k)));
    if (excess > 0) for (const k of earlier) chosen.set(k, chosen.get(k) * kept);
    return chosen;
  }

  // The parties that were not chosen move together, so none gains where it does not stand.
  function reach(chosen) {
    let factors = parties.map(() => 1);
    let reached = unswung;
    const left = Math.max(100 - sum([...chosen.values()]), LEAST);
    for (let step = 0; step < 80 * Math.sign(chosen.size); step++) {
      const { national } = reached;
      const rest = left / sum(national.filter((_, k) => !chosen.has(k)));
      const wanted = (k) => (chosen.has(k) ? chosen.get(k) / national[k] : rest);
      factors = factors.map((factor, k) => Math.min(Math.max(factor * wanted(k), 1e-6), 1e6));
      reached = swung(factors);
    }
    return reached;
  }

  // Simulations move with their central shares, on the scale of square roots that their errors have.
  function count(local) {
    const shifts = contests.map((contest, c) =>
      contest.shares.map((share, i) => 25.5 * (Math.sqrt(local[c][i]) - Math.sqrt(share))),
    );
    const wins = contests.map((contest) => contest.parties.map(() => 0));
    const results = [];
    const shares = zeros();
    for (let run = 0, at = 0; run < runs; run++) {
      const [seats, votes] = [[...holdovers], zeros()];
      contests.forEach((contest, c) => {
        let total = 0, best = -1, winner = 0;
        for (let i = 0; i < contest.parties.length; i++) {
          const share = (shares[i] = Math.max(saved[at++] + shifts[c][i], 0) ** 2);
          total += share;
          // Saved shares are rounded, so ties go to each side in turn.
          if (contest.eligible[i] && (share > best || (share === best && run % 2))) [best, winner] = [share, i];
        }
        contest.parties.forEach((k, i) => (votes[k] += (shares[i] * contest.weight) / (total || 1)));
        seats[contest.caucuses[winner]] += contest.seats;
        wins[c][winner] += 1 / runs;
      });
      results.push({ seats, votes });
    }
    const chance = (happens) => results.filter(happens).length / runs;
    const getMajority = (members) => (members.includes(tieBreak) ? chamberSize / 2 : majority);
    const hasMajority = (seats, members) => sum(members.map((k) => seats[k])) >= getMajority(members);
    const govern = (members) => chance(({ seats }) => hasMajority(seats, members));
    const top = ([k]) => chance(({ seats, votes }) => largest(chamber ? seats : votes) === k);
    const sumBySide = (values) => sides.map(({ members }) => sum(members.map((k) => values[k])));
    const isReversal = ({ seats, votes }) => sumBySide(seats)[largest(sumBySide(votes))] < Math.max(...sumBySide(seats));
    const isEvenSplit = ({ seats }) =>
      sumBySide(seats).filter((total) => 2 * total === chamberSize).length === 2 && !sides.some(({ members }) => hasMajority(seats, members));
    const won = parties.map((_, k) => results.map(({ seats }) => seats[k]));
    return {
      wins,
      sides: sides.map(({ members }) => (majority ? govern(members) : top(members))),
      scenarios: [...blocs.map(govern), chance(isReversal)],
      evenSplit: chance(isEvenSplit),
      means: won.map((seats) => sum(seats) / runs),
      ranges: won.map(quantiles),
      sideRanges: sides.map(({ members }) => quantiles(results.map(({ seats }) => sum(members.map((k) => seats[k]))))),
    };
  }
  const baseline = count(unswung.local);

  // Only some simulations are saved. So each figure is bent to be the published one when nothing
  // has moved, and to stay as it is at nothing and at `top`.
  function anchored(now, before, published, top = 1) {
    if (Math.abs(now - before) < 1e-9) return published;
    if (now < before) return (published * now) / before;
    return top - ((top - published) * (top - now)) / (top - before);
  }

  const roundShares = (shares) => apportion(shares, 1000).map((tenths) => tenths / 10);

  // As `ContestView` in forecast/rendering/views/contest_view.py. `shares` are unrounded, and `printedShares` rounded.
  function area(contest, c, shares, printedShares, wins) {
    const chances = apportion(wins.map((chance, i) => anchored(chance, baseline.wins[c][i], contest.chances[i])), 100);
    // Of equal chances, the published favourite's comes first.
    const scores = byChance ? chances.map((chance, i) => chance + (contest.parties[i] === contest.favourite) / 2) : shares;
    const [first, second] = [...scores.keys()].sort((a, b) => contest.eligible[b] - contest.eligible[a] || scores[b] - scores[a]);
    const lead = Math.round(10 * (printedShares[first] - (printedShares[second] ?? 0))) / 10;
    const level = byChance ? chances[first] : lead;
    const party = parties[contest.parties[first]];
    const figure = byChance ? frequency(chances[first] / 100) : `${printedShares[first].toFixed(1)}%`;
    const rating = bounds.filter((bound) => level >= bound).length;
    return { contest, party, figure, rating, verdict: `${party.name}, ${figure}`, was: parties[contest.favourite] };
  }

  // The seats that each party can hold.
  const canWin = (contest, k) => contest.caucuses.some((caucus, i) => caucus === k && contest.eligible[i]);
  const most = parties.map((_, k) => holdovers[k] + sum(contests.map((c) => c.seats * canWin(c, k))));

  // By party index, and by those of each set of sisters, joined with commas.
  function seatsOf({ means, ranges, sideRanges }) {
    const expected = parties.map((party, k) => anchored(means[k], baseline.means[k], party.seats[1], most[k]));
    const central = apportion(expected, chamber, most);
    function buildEntry(members, now, before, published) {
      const [total, limit] = [central, most].map((values) => Math.min(sum(members.map((k) => values[k])), chamber));
      const end = (e) => Math.round(anchored(now[e], before[e], published[e], limit));
      return [members.join(), { low: Math.min(end(0), total), central: total, high: Math.max(end(2), total) }];
    }
    return Object.fromEntries([
      ...sides.map((side, s) => buildEntry(side.members, sideRanges[s], baseline.sideRanges[s], side.seats)),
      ...parties.map((party, k) => buildEntry([k], ranges[k], baseline.ranges[k], party.seats)),
    ]);
  }

  function recount(query) {
    const chosen = choices(query);
    const { national, local } = reach(chosen);
    const counted = chosen.size ? count(local) : baseline;
    const wins = sides.map((side, s) => anchored(counted.sides[s], baseline.sides[s], side.chance));
    const nobody = majority ? Math.max(1 - sum(wins), 0) : 0;
    const tie = Math.min(anchored(counted.evenSplit, baseline.evenSplit, evenSplit), nobody);
    const noWinner = evenSplit === null ? [nobody] : [tie, nobody - tie];
    return {
      chosen,
      national: chosen.size ? roundShares(national) : parties.map((party) => party.printedShare),
      // By side, then the outcomes that nobody wins.
      outcomes: apportion([...wins, ...noWinner], 100).map((count) => count / 100),
      scenarios: scenarios.map((chance, s) => anchored(counted.scenarios[s], baseline.scenarios[s], chance)),
      seats: majority ? seatsOf(counted) : [],
      areas: contests.map((contest, c) =>
        area(contest, c, local[c], chosen.size ? roundShares(local[c]) : contest.printedShares, counted.wins[c]),
      ),
    };
  }

  return { choices, recount };
}
