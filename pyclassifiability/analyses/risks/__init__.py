"""How well predicted risks hold: every measure and curve, validated, as tables."""
