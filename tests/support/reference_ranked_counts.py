"""Scalar reference implementations of both ranked counts. Flows are {from: {to: share}}."""

from collections import Counter


def transfer_votes(ballots, source, votes, group, flows):
    """Add `ballots` to `votes`, which holds the continuing candidates."""
    sizes = Counter(group[candidate] for candidate in votes)
    shares = {to: flows[group[source]].get(to, 0) for to in [*sizes, "exhausted"]}
    if not any(shares.values()):
        shares = dict.fromkeys(sizes, 1)
    for candidate in votes:
        target = group[candidate]
        votes[candidate] += ballots * shares[target] / sum(shares.values()) / sizes[target]


def count_instant_runoff(first_preferences, group, flows, ineligible=()):
    votes = {c: tally for c, tally in first_preferences.items() if tally and c not in ineligible}
    for candidate in ineligible:
        transfer_votes(first_preferences[candidate], candidate, votes, group, flows)
    while len(votes) > 2:
        last = min(votes, key=votes.get)
        transfer_votes(votes.pop(last), last, votes, group, flows)
    return votes


def count_transferable_vote(first_preferences, lengths, seats, group, flows):
    """Each party's seats. A candidate is a party and a position on its list."""
    quota = sum(first_preferences.values()) // (seats + 1) + 1
    votes = {
        (p, n): tally / lengths[p]
        for p, tally in first_preferences.items()
        if tally
        for n in range(lengths[p])
    }
    surpluses = Counter(
        {party: tally for party, tally in first_preferences.items() if not lengths[party]}
    )
    elected = Counter()
    while True:
        for candidate in [c for c in votes if votes[c] >= quota]:
            elected[candidate[0]] += 1
            surpluses[candidate[0]] += votes.pop(candidate) - quota
        if elected.total() == seats:
            return elected
        if elected.total() + len(votes) <= seats:
            return elected + Counter(party for party, _ in votes)
        if surpluses := +surpluses:
            source = max(surpluses, key=surpluses.get)
            ballots = surpluses.pop(source)
        else:
            last = min(votes, key=votes.get)
            source, ballots = last[0], votes.pop(last)
        fielding = Counter(party for party, _ in votes)
        received = {source: ballots} if source in fielding else dict.fromkeys(fielding, 0)
        if source not in fielding:
            transfer_votes(ballots, source, received, group, flows)
        for party, position in votes:
            votes[party, position] += received.get(party, 0) / fielding[party]
