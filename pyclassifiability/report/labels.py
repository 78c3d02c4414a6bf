"""What each model and measure is called, and each model's colour, wherever it is shown."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_BLUE, _ORANGE, _GREEN = "#0072b2", "#e69f00", "#009e73"
_SKY, _VERMILION, _PURPLE = "#56b4e9", "#d55e00", "#cc79a7"
INK, MUTED, RULE, WASH = "#1f2933", "#5f6b76", "#d5dae0", "#f3f5f7"

_MODELS = {
    "expression": ("Genes alone", _BLUE),
    "clinical": ("Clinical alone", _ORANGE),
    "prevalidation": ("Pre-validation", _GREEN),
    "forest": ("Random forest", _SKY),
    "multistep": ("Multi-step", _VERMILION),
    "averaged": ("Averaged (this package's own)", _PURPLE),
    # The risk models share the colours of their two-class counterparts.
    "baseline": ("No covariates", MUTED),
    "marker": ("Marker alone", _BLUE),
    "combined": ("Combined", _GREEN),
}
MODELS = {model: label for model, (label, _) in _MODELS.items()}
COLOURS = {model: colour for model, (_, colour) in _MODELS.items()}

MEASURES = {
    "auc": "AUC",
    "integrated_auc": "AUC over time, integrated",
    "c_index": "C-index",
    "uno_c": "Uno's C",
    "cpe": "Concordance probability",
    "brier": "Brier score",
    "inaccuracy": "Inaccuracy",
    "explained_variation": "Explained variation",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "error": "Error",
    "balanced_error": "Balanced error",
    "net_benefit": "Net benefit",
    "nri": "NRI",
    "nri_category_free": "NRI, category-free",
    "idi": "IDI",
}
