"""What cards and reports call each metric."""

METRIC_NAMES = {
    "exact_match": "Exact match",
    "execution_accuracy": "Execution accuracy",
    "bleu": "BLEU",
    "sketch_accuracy": "Sketch accuracy",
    "gold_sketch_accuracy": "Exact match given the gold sketch",
    "well_formed": "Well-formed",
    "calibration_error": "Expected calibration error",
    "accuracy": "Accuracy",
    "uas": "Unlabelled attachment score",
    "las": "Labelled attachment score",
}
