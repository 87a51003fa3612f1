"""The core types that the stages exchange. Nothing here reads or writes a file."""

lazy from forecast.domain.actual_result import ActualResult, AreaResult, ListResult
lazy from forecast.domain.allocation import (
    ElectoralSystem,
    ListLayout,
    SeatAllocation,
    TierAllocation,
)
lazy from forecast.domain.applied_rule import AppliedRule, ComparableLists, RuleScope
lazy from forecast.domain.areas import (
    SIZE_COLUMNS,
    Areas,
    concatenate_areas,
    get_area_sizes,
    standardize_columns,
)
lazy from forecast.domain.ballot import WEAK_SHARE, Ballot
lazy from forecast.domain.candidate import (
    INDEPENDENT_LABELS,
    POOLED_KIND,
    Candidate,
    build_candidates,
    build_plain_candidates,
)
lazy from forecast.domain.contests import Contests
lazy from forecast.domain.election import Election
lazy from forecast.domain.election_result import (
    MIN_UNOPPOSED_SHARE,
    NATIONAL_AREA,
    ElectionResult,
    holds_shares,
)
lazy from forecast.domain.feed_report import (
    NO_CANDIDATE,
    FeedReport,
    parse_report_table,
    tabulate_reports,
)
lazy from forecast.domain.fit_report import FitReport
lazy from forecast.domain.forecast import Forecast
lazy from forecast.domain.frame import PAST_VOTE, Frame, find_past_voters
lazy from forecast.domain.intervals import (
    INTERVAL_LEVELS,
    build_share_table,
    compute_interval,
    compute_seat_quantiles,
    count_frequencies,
    extend_range,
)
lazy from forecast.domain.known_winners import NO_WINNER, KnownWinners
lazy from forecast.domain.live_update import CallDecision, ContestCall, LiveUpdate, NightDecisions
lazy from forecast.domain.majority import compute_majority
lazy from forecast.domain.method_version import METHOD_VERSION
lazy from forecast.domain.observation import Observation
lazy from forecast.domain.polls import SURVEY_KEY_COLUMNS, UNKNOWN_RANK, Polls, rank_population
lazy from forecast.domain.provenance import (
    STORAGE_FORMAT,
    Anchors,
    EstimateRelease,
    PollAnchor,
    RowCounts,
    RunRecord,
    StoredParty,
    get_end_of_day,
)
lazy from forecast.domain.race import FixedPrior, Race
lazy from forecast.domain.review_decisions import (
    QuarantinedRows,
    QuarantineOutline,
    ReviewDecisions,
    ScreeningResult,
    build_evidence_rows,
    describe_rows,
)
lazy from forecast.domain.share_distribution import ShareDistribution
lazy from forecast.domain.shares import (
    add_noise,
    compute_noise_damping,
    merge_columns,
    normalize_shares,
    rake_to_totals,
    sample_student_t,
    subtract_noise_bias,
)
lazy from forecast.domain.survey import Survey, SurveyWindow
lazy from forecast.domain.table_schemas import (
    NATIONAL_ONLY,
    SIMULATION_UNITS,
    TABLE_COLUMNS,
    TREND_COLUMNS,
    ForecastTables,
)
lazy from forecast.domain.transfers import EXHAUSTED, Transfers
lazy from forecast.domain.vote_counts import BallotCount, FeedAnomaly, VoteCounts
lazy from forecast.domain.vote_simulations import VoteSimulations

__all__ = [
    "EXHAUSTED",
    "INDEPENDENT_LABELS",
    "INTERVAL_LEVELS",
    "METHOD_VERSION",
    "MIN_UNOPPOSED_SHARE",
    "NATIONAL_AREA",
    "NATIONAL_ONLY",
    "NO_CANDIDATE",
    "NO_WINNER",
    "PAST_VOTE",
    "POOLED_KIND",
    "SIMULATION_UNITS",
    "SIZE_COLUMNS",
    "STORAGE_FORMAT",
    "SURVEY_KEY_COLUMNS",
    "TABLE_COLUMNS",
    "TREND_COLUMNS",
    "UNKNOWN_RANK",
    "WEAK_SHARE",
    "ActualResult",
    "Anchors",
    "AppliedRule",
    "AreaResult",
    "Areas",
    "Ballot",
    "BallotCount",
    "CallDecision",
    "Candidate",
    "ComparableLists",
    "ContestCall",
    "Contests",
    "Election",
    "ElectionResult",
    "ElectoralSystem",
    "EstimateRelease",
    "FeedAnomaly",
    "FeedReport",
    "FitReport",
    "FixedPrior",
    "Forecast",
    "ForecastTables",
    "Frame",
    "KnownWinners",
    "ListLayout",
    "ListResult",
    "LiveUpdate",
    "NightDecisions",
    "Observation",
    "PollAnchor",
    "Polls",
    "QuarantineOutline",
    "QuarantinedRows",
    "Race",
    "ReviewDecisions",
    "RowCounts",
    "RuleScope",
    "RunRecord",
    "ScreeningResult",
    "SeatAllocation",
    "ShareDistribution",
    "StoredParty",
    "Survey",
    "SurveyWindow",
    "TierAllocation",
    "Transfers",
    "VoteCounts",
    "VoteSimulations",
    "add_noise",
    "build_candidates",
    "build_evidence_rows",
    "build_plain_candidates",
    "build_share_table",
    "compute_interval",
    "compute_majority",
    "compute_noise_damping",
    "compute_seat_quantiles",
    "concatenate_areas",
    "count_frequencies",
    "describe_rows",
    "extend_range",
    "find_past_voters",
    "get_area_sizes",
    "get_end_of_day",
    "holds_shares",
    "merge_columns",
    "normalize_shares",
    "parse_report_table",
    "rake_to_totals",
    "rank_population",
    "sample_student_t",
    "standardize_columns",
    "subtract_noise_bias",
    "tabulate_reports",
]
