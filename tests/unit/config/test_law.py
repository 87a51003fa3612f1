from forecast.config import Rule, load_law


def test_shipped_european_laws_sum_to_the_chamber():
    totals = [
        sum(rule.total_seats for rule in load_law(name).countries.values())
        for name in ("ep2019", "ep2024")
    ]
    assert totals == [751, 720]


def test_rule_stored_without_upper_tier_keys_is_valid():
    stored = {"name": None, "seats": 5, "constituencies": {}, "threshold": 3.0, "note": ""}
    assert Rule.model_validate(stored) == Rule(seats=5, threshold=3)
