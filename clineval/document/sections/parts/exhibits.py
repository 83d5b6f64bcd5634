"""The name of each table and figure, by which a template chooses it and `Result.table` finds it."""

_NAMES = {
    "summary": "headline overview",
    "verdict": "marks headline changes",
    "review": "abstention-curve pass-marks classes",
    "participants": "flow characteristics",
    "readers": "readers reader-forest model-readers model-readers-forest model-each-reader reader-roc "
    "sensitivity-map reader-groups reader-confidence reader-lists aid aid-by-model reading-time "
    "working-together own-confusions",
    "agreement": "agreement pairwise-agreement agreement-map class-agreement",
    "runs": "runs runs-forest folds",
    "selection": "ranking winner",
    "rebalancing": "corrections rebalancing",
    "calls": "overall-calls confusion confusion-counts class-calls class-forest class-counts "
    "class-further-calls confusions",
    "probabilities": "overall-probabilities roc class-probabilities precision-recall calibration "
    "class-calibration top-call",
    "recalibration": "recalibration class-recalibration calibration",
    "utility": "decision workload costs",
    "models": "models model-differences model-discordance model-forest",
    "cohorts": "cohorts cohort-differences",
    "subgroups": "subgroups subgroup-forest subgroup-differences",
    "target_mix": "target-mix class-target-mix",
    "families": "families each-family family-confusion",
    "abstention": "abstention abstention-curve class-abstention",
    "choices": "cut-offs aims-not-shown family-answers differentials model-differentials class-differentials "
    "pairs class-thresholds",
    "missing_reference": "accuracy-bounds unscored unscored-calls",
    "referrals": "referrals class-referrals referrals-curve",
    "judgements": "claims pass-marks",
    "reader_matrices": "confusion confusion-counts confusion-of-each",
    "checklist": "checklist",
    "definitions": "definitions",
    "reproducibility": "options",
}
EXHIBITS = {section: names.split() for section, names in _NAMES.items()}
