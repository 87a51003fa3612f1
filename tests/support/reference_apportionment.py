"""A scalar reference implementation of list systems, in exact fractions. Votes are [area][list]."""

from fractions import Fraction


def compute_quotient(votes, awarded, rule):
    if rule.formula == "dhondt":
        return Fraction(votes, awarded + 1)
    return votes / (Fraction(2 * awarded + 1) if awarded else Fraction(str(rule.first_divisor)))


def allocate_highest_averages(votes, seats, rule, caps):
    """`votes` is a dict of the qualifying lists."""
    awarded = dict.fromkeys(votes, 0)
    quotients = {p: compute_quotient(n, 0, rule) for p, n in votes.items() if n and caps[p] > 0}
    for _ in range(seats):
        if quotients:
            best = max(quotients, key=quotients.get)
            awarded[best] += 1
            quotients[best] = compute_quotient(votes[best], awarded[best], rule)
            if awarded[best] >= caps[best]:
                del quotients[best]
    return awarded


def sum_rows(rows):
    return [sum(column) for column in zip(*rows, strict=True)]


def meets_threshold(votes, party, percent):
    return Fraction(100 * votes[party], sum(votes)) >= Fraction(str(percent))


def allocate_districts(votes, seats, lengths, kinds, rule):
    nation, result = sum_rows(votes), []
    for row, size, length in zip(votes, seats, lengths, strict=True):
        running = {}
        for p, kind in enumerate(kinds):
            routes = [(row, rule.threshold), (nation, rule.national_threshold)]
            passes = [meets_threshold(base, p, percent) for base, percent in routes if percent] or [
                True
            ]
            if kind != "pooled" and (any(passes) or (kind == "minority" and rule.threshold)):
                running[p] = row[p]
        caps = [min(n, 1) if k == "independent" else n for n, k in zip(length, kinds, strict=True)]
        awarded = allocate_highest_averages(running, size, rule, caps)
        result.append([awarded.get(p, 0) for p in range(len(kinds))])
    return result


def compute_entitlements(votes, local_seats, min_seats, caps, seats, kinds, rule):
    """Each list's seats before any overhang, and the qualifying lists."""
    tier, entitlements, qualifying = rule.upper_tier, {}, {}
    for p, kind in enumerate(kinds):
        lifted = local_seats[p] >= (tier.lifted_by_wins or 10**6) or (
            kind == "minority" and tier.lifted_for_minorities
        )
        if kind == "pooled" or (kind == "independent" and local_seats[p]):
            entitlements[p] = local_seats[p]
        elif lifted or meets_threshold(votes, p, tier.threshold):
            qualifying[p] = votes[p]
        else:
            entitlements[p] = 0 if tier.excess == "unseated" else local_seats[p]
    qualified = set(qualifying)
    caps = [min(n, 1) if k == "independent" else n for n, k in zip(caps, kinds, strict=True)]
    while True:
        awarded = allocate_highest_averages(
            qualifying, seats - sum(entitlements.values()), rule, caps
        )
        over = [p for p in qualifying if awarded[p] < min_seats[p]]
        if not over:
            return [(entitlements | awarded)[p] for p in range(len(kinds))], qualified
        for p in over:
            entitlements[p] = min_seats[p]
            del qualifying[p]


def allocate_levelling(votes, seats, lengths, kinds, rule):
    """Each list's total seats, its seats by district, and the qualifying lists."""
    tier, local = rule.upper_tier, allocate_districts(votes, seats, lengths, kinds, rule)
    returning = [
        d
        for d, size in enumerate(seats)
        if tier.excess == "returned" and size >= tier.smallest_returning_district
    ]
    min_seats = sum_rows(
        [[0] * len(kinds), *(row for d, row in enumerate(local) if d not in returning)]
    )
    size = tier.seats or sum(seats) + tier.added
    entitlements, qualifying = compute_entitlements(
        sum_rows(votes), sum_rows(local), min_seats, sum_rows(lengths), size, kinds, rule
    )
    vacant = []
    for p in range(len(kinds)):
        while sum_rows(local)[p] > entitlements[p]:
            _, d = min(
                (compute_quotient(votes[d][p], local[d][p] - 1, rule), d)
                for d in returning
                if local[d][p]
            )
            local[d][p] -= 1
            vacant.append(d)
    while quotients := [
        (compute_quotient(votes[d][p], local[d][p], rule), d, p)
        for d in vacant
        for p in qualifying
        if sum_rows(local)[p] < entitlements[p] and local[d][p] < lengths[d][p]
    ]:
        _, d, p = max(quotients)
        local[d][p] += 1
        vacant.remove(d)
    return entitlements, local, qualifying


def allocate_mixed(votes, winners, lengths, kinds, rule):
    """The seats and the qualifying lists of the nation or of one region, with one list for each party."""
    tier, local_seats = rule.upper_tier, [winners.count(p) for p in range(len(kinds))]
    caps = [
        n + max(column) for n, column in zip(local_seats, zip(*lengths, strict=True), strict=True)
    ]
    min_seats = local_seats if tier.excess == "kept" else [0] * len(kinds)
    size = tier.seats or len(winners) + tier.added
    nation, limits = (
        sum_rows(votes),
        [size] * len(kinds) if tier.exhausted_lists == "vacant" else caps,
    )
    seats, qualifying = compute_entitlements(
        nation, local_seats, min_seats, limits, size, kinds, rule
    )
    for p in qualifying if tier.majority_guarantee else []:
        while 2 * nation[p] > sum(nation[q] for q in qualifying) and 2 * seats[p] <= sum(seats):
            seats[p] += 1
    seats = list(map(min, seats, caps, strict=True))
    if tier.excess == "overhang":
        seats = list(map(max, seats, local_seats, strict=True))
    return seats, qualifying
